#pragma once

#include <cstdint>

#include "runtime/host_device.h"

#ifdef __CUDA_ARCH__
#define SHARDPROOF_UNROLL _Pragma("unroll")
#else
#define SHARDPROOF_UNROLL
#endif

// A kernel body is a plain struct with `blocks()` and `run(block)`. It reaches its threads only
// through the block, which a GPU and a loop on the host can both provide:
//
//   index()                        which block this is
//   each_thread(work)              calls work(thread), once all threads have finished earlier work
//   shared<T>()                    the block's one shared object, uninitialised
//   fold_lanes(lanes, make, step, take)
//                                  folds make(thread) over each run of `lanes` threads, a power of
//                                  two within a warp, and calls take(thread, total) in the first
namespace shardproof::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;

constexpr int64_t ceil_div(int64_t count, int64_t each) { return (count + each - 1) / each; }

// The body that gives each call of `work(index)` a thread.
template <class Work>
struct EachIndex {
  int64_t blocks() const { return ceil_div(count, kBlockThreads); }

  template <class Block>
  SHARDPROOF_HOST_DEVICE void run(Block& block) const {
    block.each_thread([&](int thread) {
      const int64_t index = block.index() * kBlockThreads + thread;
      if (index < count) work(index);
    });
  }

  int64_t count;
  Work work;
};

}  // namespace shardproof::cuda
