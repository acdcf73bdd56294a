#pragma once

#include <optional>
#include <vector>

#include "ir/text/lower_call.h"

namespace shardproof::text {

// Paddle's moe_sub_mesh_tensors and moe_global_mesh_tensor, as slices and a concat that tell the
// partitioner where their parts lie. Nothing for any other call.
std::optional<std::vector<ValueId>> lower_sub_mesh_call(CallLowering& calls,
                                                        const syntax::Node& call);

}  // namespace shardproof::text
