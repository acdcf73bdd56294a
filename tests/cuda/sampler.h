#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/mix.h"
#include "tests/cuda/subject.h"
#include "tests/cuda/twin_device.h"

namespace shardproof::testing {

// Draws shapes and tensors from a seed, for a device that checks every kernel.
class Sampler {
 public:
  using Index = runtime::Index;
  using Tensor = runtime::Tensor;

  explicit Sampler(int64_t seed) : state_(seed) {}

  uint64_t bits() { return state_ = runtime::mix(state_, 0); }
  int64_t below(size_t stop) { return static_cast<int64_t>(bits() % stop); }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class T>
  std::vector<T> shuffled(std::vector<T> items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
    return items;
  }

  // With at most `most` elements. Extents favour the edges of words, warps, runs and tiles.
  Index extents(size_t dims, int64_t most = 6000) {
    Index all;
    for (size_t dim = 0; dim < dims; ++dim) {
      const auto wish =
          one_of<int64_t>({1, 2, 2, 3, 4, 5, 7, 8, 16, 31, 33, 64, 65, 130, 1100, most});
      all.push_back(below(40) == 0 ? 0 : std::min(wish, most));
      most /= std::max<int64_t>(all.back(), 1);
    }
    return shuffled(all);
  }

  // Element i is `make(i)`, cast to the dtype.
  template <class Make>
  Tensor tensor(DType dtype, const Index& extents, const Make& make) {
    runtime::HostTensor host(dtype, extents);
    for (int64_t i = 0; i < host.count(); ++i) host.set(i, make(i));
    return device.upload(host);
  }

  // Any bits at all, so NaNs with payloads and subnormals too.
  Tensor noise(DType dtype, const Index& extents) {
    runtime::HostTensor host(dtype, extents);
    const size_t width = byte_size(dtype);
    for (int64_t i = 0; i < host.count(); ++i) {
      const uint64_t word = dtype == DType::kBool ? bits() % 2 : bits();
      std::memcpy(host.data(i), &word, width);
    }
    return device.upload(host);
  }

  // Between -2 and 2.
  double real() { return std::ldexp(static_cast<double>(bits() >> 11), -51) - 2; }

  // Full of ties, zeros of both signs and extremes.
  Tensor awkward(DType dtype, const Index& extents) {
    return tensor(dtype, extents, [&](int64_t /*element*/) -> runtime::Cell {
      switch (below(5)) {
        case 0:
          return one_of({0.0, -0.0, HUGE_VAL, -HUGE_VAL, std::nan(""), 65520.0, 0x1p-25, 0x1p-134});
        case 1:
          return below(7) - 3;
        case 2:
          // Just past a rounding tie of bf16 or f32, which rounding twice would miss.
          return (int64_t{1} << 60) + (int64_t{1} << one_of({52, 36})) + 1;
        case 3:
          return std::ldexp(real(), static_cast<int>(below(140)) - 70);
        default:
          return 4 * real();
      }
    });
  }

  TwinDevice device{device_under_test()};

 private:
  uint64_t state_;
};

}  // namespace shardproof::testing
