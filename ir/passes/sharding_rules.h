#pragma once

#include <functional>
#include <vector>

#include "ir/passes/placement.h"

namespace shardproof::passes {

// Where an op's tensors lie, such that running it on each shard gives the shards of its result.
struct OpSharding {
  std::vector<Placement> operands;
  Placement result;
};

// Chooses the sharding of a func's local op from the placements of its tensor operands alone.
// `integer` evaluates the op's attributes. An op with no operand puts its result on `home_mesh`.
OpSharding choose_sharding(Builder& builder, const Op& op, const std::vector<Placement>& operands,
                           size_t home_mesh, const std::function<Int(const Expr&)>& integer);

// `model`, with the extents and dtype of `value`.
Placement placed_like(Placement model, const Placement& value);

// The global extent of the dim that `index` names, counting from the end if it is negative.
Int extent_at(Builder& builder, const Placement& placement, const Int& index);

}  // namespace shardproof::passes
