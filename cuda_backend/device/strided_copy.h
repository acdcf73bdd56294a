#pragma once

#include <vector>

#include "cuda_backend/device/gpu.h"

namespace shardproof::cuda {

// One dim of a copy, and a step along it in the source and the target.
struct CopyLoop {
  int64_t extent;
  int64_t from;
  int64_t to;
};

// Copies elements of `width` bytes, in the widest words that sizes and addresses allow. Steps are
// in elements, and the loops go from the target's outermost dim to its innermost.
void strided_copy(Gpu& gpu, std::byte* to, const std::byte* from, int64_t width,
                  const std::vector<CopyLoop>& loops);

// The widest word that divides `bytes`, which is not zero.
inline int64_t widest_word(int64_t bytes) {
  const int64_t lowest_bit = bytes & -bytes;
  return lowest_bit < 16 ? lowest_bit : 16;
}

}  // namespace shardproof::cuda
