#pragma once

#include <cstdint>

#include "runtime/device.h"

// A library moves one contiguous block for each member, so a tensor that is cut along an inner dim
// must be packed first, and one that is joined along it unpacked afterwards.
namespace shardproof::runtime {

int64_t count_of(const LocalType& type);

// Of any shape, with the `members` pieces along `dim` one after another in memory.
Tensor packed(Device& device, const Tensor& whole, size_t dim, int64_t members);

// What to receive the blocks in, for `unpacked` to join along `dim`.
LocalType packed_type(const LocalType& whole, size_t dim, int64_t members);
Tensor unpacked(Device& device, const Tensor& blocks, const LocalType& whole);

}  // namespace shardproof::runtime
