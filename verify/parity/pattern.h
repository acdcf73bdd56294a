#pragma once

#include <string>

#include "verify/parity/steps.h"

// Says how a wrong tensor relates to the right one, or gives an empty text. Tolerances are
// absolute.
namespace shardproof::parity {

// NaN, zeros, a constant factor, or the right values in the wrong places.
std::string pattern_of(Numbers actual, Numbers wanted, double tolerance, const Mesh& mesh);

// The same for the shard at `position`, and what shows only beside other ranks.
std::string pattern_on_ranks(const sim::Context& context, const Distributed& actual,
                             const Tensor& wanted, double tolerance, int64_t position);

}  // namespace shardproof::parity
