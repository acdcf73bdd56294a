#pragma once

#include <string>

#include "ir/passes/sharding_rules.h"

namespace shardproof::passes {

// Appends what a rank of the result's mesh runs for `op`, whose operands are its shards under
// `sharding` and whose attributes speak of whole tensors.
ValueId emit_on_shards(Builder& builder, Op op, const OpSharding& sharding,
                       const std::string& name);

// The caller's shard of a tensor of zeros.
ValueId zero_shard(Builder& builder, const Placement& placement);

}  // namespace shardproof::passes
