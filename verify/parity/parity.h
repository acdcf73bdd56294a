#pragma once

#include <cstdint>
#include <functional>

#include "verify/parity/outside.h"
#include "verify/parity/verdict.h"

namespace shardproof::parity {

// A train and a plan for it, at the module's default sizes.
struct Subject {
  const Module& module;
  const Function& train;
  const Function& plan;
  // The same file read with its floats as `yardstick_dtype` gives them.
  const Module& yardstick;
};

// The precision against which the baseline's own rounding is measured.
DType yardstick_dtype(const Function& train);

// Runs both sides on shapes alone. Throws InputError if they cannot be trained, and returns the
// fault at which the plan stops, if it does.
std::optional<Fault> rehearse(const Subject& subject);

// Trains the plan and the unsharded train side by side; `rehearse` must have found nothing. Each
// step is judged from the baseline's state, so that rounding does not pile up. `outside` may be
// null.
Verdict train_and_compare(const Subject& subject, const Data& data, int64_t steps,
                          const OutsideRun* outside, const std::function<void()>& after_step = {});

}  // namespace shardproof::parity
