#pragma once

#include <vector>

#include "ir/text/lower_body.h"
#include "ir/text/lower_call.h"

namespace shardproof::text {

// Writes out a `local def` that a func calls. It runs on each rank of `mesh`, on the shards of its
// tensors as they lie, and each result lies as the first of them does.
std::vector<ValueId> inline_local(CallLowering& caller, BodyContext context,
                                  const syntax::Function& def, std::vector<Passed> arguments,
                                  size_t mesh, Location call);

// Marks ops as the code that each rank of the mesh runs.
void mark_local(std::span<Op> ops, size_t mesh);

}  // namespace shardproof::text
