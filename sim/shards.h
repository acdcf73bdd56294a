#pragma once

#include <cstdint>
#include <functional>

#include "sim/claim.h"

// Between a whole tensor and the ranks' shards of it.
namespace shardproof::sim {

// The tail of a padded shard is junk.
Tensor shard_from(Device& device, Tensor whole, const Shard& shard);

// The whole tensor as one replica holds it, with addends reduced. The shards are CPU tensors.
HostTensor assembled(const Context& context, const TensorType& type, const ShardOf& shard_of,
                     int64_t replica = 0);

// Calls `visit(local element, global element, local index)` outside a padded tail, until it is
// true.
template <class Visit>
void for_each_held(const ShardMap& map, int64_t count, const Index& global_extents, Visit visit) {
  Index local(global_extents.size());
  Index global;
  for (int64_t i = 0; i < count; ++i, runtime::next_index(local, map.extents())) {
    if (!map.to_global(local, global)) continue;
    if (visit(i, runtime::flat_index(global, global_extents), local)) return;
  }
}

}  // namespace shardproof::sim
