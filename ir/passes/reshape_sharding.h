#pragma once

#include "ir/passes/sharding_rules.h"

namespace shardproof::passes {

// Keeps each sharded dim whose pieces are pieces of a dim of the result, and gathers the others.
// Throws InputError where `unflatten` would have to gather its dim.
OpSharding shard_reshape(const Builder& builder, const Op& op, Placement operand,
                         const std::vector<Int>& shape);

}  // namespace shardproof::passes
