#pragma once

#include "cuda_backend/kernels/copy.h"
#include "cuda_backend/kernels/sort.h"
#include "runtime/factor_space.h"

// Work for EachIndex, over the result of an op that follows a tensor of indices.
namespace shardproof::cuda {

// The shape's width is in words.
struct Gather {
  SHARDPROOF_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t pick = i / shape.width;
    const int64_t slab = pick / shape.picks;
    const int64_t row = indices[slab / shape.outer * shape.picks + pick % shape.picks];
    const bool is_in_range = row >= 0 && row < shape.rows;
    const int64_t from =
        is_in_range ? (slab * shape.rows + row) * shape.width + i % shape.width : -1;
    switch (word_bytes) {
      case 16:
        return move<Word16>(i, from);
      case 8:
        return move<uint64_t>(i, from);
      case 4:
        return move<uint32_t>(i, from);
      case 2:
        return move<uint16_t>(i, from);
      default:
        return move<uint8_t>(i, from);
    }
  }

  template <class Word>
  SHARDPROOF_HOST_DEVICE void move(int64_t to, int64_t from) const {
    reinterpret_cast<Word*>(result)[to] =
        from >= 0 ? reinterpret_cast<const Word*>(table)[from] : Word{};
  }

  std::byte* result;
  const std::byte* table;
  Input<int64_t> indices;
  runtime::Picking shape;
  int64_t word_bytes;
};

// Each element of the table adds up its own updates, in the order of the picks. Atomic additions
// would need no sort, but their order, and so the last bits, would change from run to run.
template <class Value>
struct Scatter {
  SHARDPROOF_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t row = i / shape.width % shape.rows;
    const int64_t slab = i / shape.width / shape.rows;
    const int64_t first = slab / shape.outer * shape.picks;
    const auto row_at = [&](int64_t place) { return indices[first + order[first + place]]; };
    Value sum = 0;
    for (int64_t place =
             first_failing(0, shape.picks, [&](int64_t at) { return row_at(at) < row; });
         place < shape.picks && row_at(place) == row; ++place) {
      const int64_t pick = slab * shape.picks + order[first + place];
      sum = combined(runtime::Combiner::kAdd, sum, updates[pick * shape.width + i % shape.width]);
    }
    result.set(i, sum);
  }

  Output result;
  Input<Value> updates;
  Input<int64_t> indices;
  // The argsort of each batch's indices.
  const int64_t* order;
  runtime::Picking shape;
};

}  // namespace shardproof::cuda
