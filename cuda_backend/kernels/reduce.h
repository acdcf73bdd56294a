#pragma once

#include "cuda_backend/kernels/block.h"
#include "cuda_backend/kernels/elements.h"

namespace shardproof::cuda {

// Reduces [outer, length, inner] to [outer, parts, inner], with a team of `lanes` threads for each
// result. Parts and lanes interleave along `length`, so neighbouring threads read neighbours.
template <class Value>
struct Reduce {
  int64_t blocks() const { return ceil_div(teams() * lanes, kBlockThreads); }
  SHARDPROOF_HOST_DEVICE int64_t teams() const { return outer * parts * inner; }

  template <class Block>
  SHARDPROOF_HOST_DEVICE void run(Block& block) const {
    const auto team_of = [&](int thread) {
      return block.index() * (kBlockThreads / lanes) + thread / lanes;
    };
    block.fold_lanes(
        lanes, [&](int thread) { return share_of(team_of(thread), thread % lanes); },
        [&](Value left, Value right) { return combined(combiner, left, right); },
        [&](int thread, Value total) {
          if (team_of(thread) < teams()) result.set(team_of(thread), total / divisor);
        });
  }

  SHARDPROOF_HOST_DEVICE Value share_of(int64_t team, int lane) const {
    Value total = neutral;
    if (team >= teams()) return total;
    const int64_t first = team / inner / parts * length * inner + team % inner;
    for (int64_t i = team / inner % parts * lanes + lane; i < length; i += parts * lanes)
      total = combined(combiner, total, operand[first + i * inner]);
    return total;
  }

  Output result;
  Input<Value> operand;
  runtime::Combiner combiner;
  Value neutral;
  // One, but for an average.
  Value divisor;
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t parts = 1;
  int lanes = 1;
};

}  // namespace shardproof::cuda
