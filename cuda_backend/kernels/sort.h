#pragma once

#include "cuda_backend/kernels/elements.h"

// Work for EachIndex: a stable merge sort of each row's indices, in which every element finds its
// own place, so that no thread waits for another.
namespace shardproof::cuda {

// The first number in `low`..`high` for which `is_before` fails; it holds for all before that.
template <class Test>
SHARDPROOF_HOST_DEVICE int64_t first_failing(int64_t low, int64_t high, const Test& is_before) {
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Sorts each run of kRun elements, by counting those that come first.
template <class Value>
struct SortRuns {
  static constexpr int64_t kRun = 64;

  SHARDPROOF_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t own = i % length;
    const int64_t row = i - own;
    const int64_t start = own - own % kRun;
    const Value key = keys[i];
    int64_t place = start;
    for (int64_t other = start; other < start + kRun && other < length; ++other) {
      if (runtime::sorts_before(keys[row + other], other, key, own)) ++place;
    }
    order[row + place] = own;
  }

  int64_t* order;
  Input<Value> keys;
  int64_t length;
};

// Merges sorted runs in pairs.
template <class Value>
struct MergeRuns {
  SHARDPROOF_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t place = i % length;
    const int64_t row = i - place;
    const int64_t own = order[i];
    const Value key = keys[row + own];
    const int64_t twin = (place / run ^ 1) * run;
    const int64_t twin_end = twin + run < length ? twin + run : length;
    const int64_t passed = first_failing(twin, twin_end, [&](int64_t at) {
      const int64_t other = order[row + at];
      return runtime::sorts_before(keys[row + other], other, key, own);
    });
    merged[row + place - place % (2 * run) + place % run + (passed - twin)] = own;
  }

  int64_t* merged;
  const int64_t* order;
  Input<Value> keys;
  int64_t length;
  int64_t run;
};

}  // namespace shardproof::cuda
