#pragma once

#include "ir/passes/sharding_rules.h"

namespace shardproof::passes {

// The sharding of an op with a signature: each factor gets the cuts of one operand, and no axis
// serves two factors. A cut factor that is reduced leaves a partial result.
OpSharding shard_by_factors(const Op& op, const std::vector<Placement>& operands, size_t mesh,
                            const Evaluate& integer);

}  // namespace shardproof::passes
