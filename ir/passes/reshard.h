#pragma once

#include "ir/passes/placement.h"

namespace shardproof::passes {

// Appends the ops that take `value` from one placement to any other of the same global shape, and
// returns the result. All ranks of both meshes must reach them.
ValueId reshard(Builder& builder, ValueId value, const Placement& from, const Placement& to);

}  // namespace shardproof::passes
