#pragma once

#include <cstdint>
#include <functional>

#include "sim/backend.h"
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

// What else is compared with the baseline. Each may be null.
struct Peers {
  const OutsideRun* outside = nullptr;
  // It runs the subject's plan.
  sim::Backend* backend = nullptr;
};

// The precision against which the baseline's own rounding is measured.
DType yardstick_dtype(const Function& train);

// Runs both sides on shapes alone. Throws InputError if they cannot be trained, and returns the
// fault at which the plan stops, if it does.
std::optional<Fault> rehearse(const Subject& subject);

// Trains the plan and the unsharded train side by side; `rehearse` must have found nothing. Each
// step is judged from the baseline's state, so that rounding does not pile up.
Verdict train_and_compare(const Subject& subject, const Data& data, int64_t steps,
                          const Peers& peers = {}, const std::function<void()>& after_step = {});

}  // namespace shardproof::parity
