#pragma once

#include <functional>
#include <vector>

#include "ir/passes/binding.h"
#include "ir/passes/sharding_rules.h"

namespace shardproof::passes {

// Gives an operand a placement, and returns its shard.
using Place = std::function<ValueId(const Binding& operand, const Placement& wanted)>;

// A slice, pad or concat with "slabs": each equal part of its dim lies on the sub-mesh at one index
// along those axes, so no data moves between the parts and the whole.
Binding across_sub_meshes(Builder& builder, const Op& op, const std::vector<Binding>& operands,
                          const Evaluate& integer, const Place& place);

}  // namespace shardproof::passes
