#pragma once

#include <string>

#include "verify/parity/baseline.h"
#include "verify/parity/ledger.h"

namespace shardproof::parity {

// Compares every replica of a distributed tensor with the baseline's `value`.
void compare_on_ranks(const sim::Context& context, const std::string& name,
                      const Distributed& actual, Baseline& baseline, const Compared& value,
                      Ledger& ledger);

}  // namespace shardproof::parity
