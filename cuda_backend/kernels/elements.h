#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ir/dtype.h"
#include "runtime/conversions.h"
#include "runtime/scalar_ops.h"

// Kernels compute in a Value, which is double for the float dtypes and int64_t for the rest. The
// dtype and the op are chosen at run time: all threads take one branch, and memory sets the pace.
namespace shardproof::cuda {

template <class Value>
struct Input {
  SHARDPROOF_HOST_DEVICE Value operator[](int64_t index) const {
    if (data == nullptr) return number;
    if constexpr (std::is_same_v<Value, double>) {
      if (dtype == DType::kF32) return at<float>(index);
      if (dtype == DType::kF64) return at<double>(index);
      const auto bits = at<uint16_t>(index);
      return dtype == DType::kBF16 ? runtime::BF16::decode(bits) : runtime::F16::decode(bits);
    } else {
      if (dtype == DType::kBool) return at<uint8_t>(index) != 0;
      return dtype == DType::kI32 ? at<int32_t>(index) : at<int64_t>(index);
    }
  }

  template <class Stored>
  SHARDPROOF_HOST_DEVICE Stored at(int64_t index) const {
    return reinterpret_cast<const Stored*>(data)[index];
  }

  // Null where every element is `number`.
  const std::byte* data = nullptr;
  DType dtype = DType::kF64;
  Value number = 0;
};

struct Output {
  // For a float dtype.
  SHARDPROOF_HOST_DEVICE void set(int64_t index, double value) const {
    if (dtype == DType::kF32) return put(index, static_cast<float>(value));
    if (dtype == DType::kF64) return put(index, value);
    put(index, dtype == DType::kBF16 ? runtime::BF16::encode(value) : runtime::F16::encode(value));
  }

  // For any other.
  SHARDPROOF_HOST_DEVICE void set(int64_t index, int64_t value) const {
    if (dtype == DType::kBool) return put(index, static_cast<uint8_t>(value != 0));
    dtype == DType::kI32 ? put(index, static_cast<int32_t>(value)) : put(index, value);
  }

  template <class Stored>
  SHARDPROOF_HOST_DEVICE void put(int64_t index, Stored value) const {
    reinterpret_cast<Stored*>(data)[index] = value;
  }

  std::byte* data;
  DType dtype;
};

// Stands where an integer is undefined, and is unlikely to be right by luck.
inline constexpr int64_t kJunk = 0x5BAD5BAD5BAD5BAD;

template <class Value>
SHARDPROOF_HOST_DEVICE Value combined(runtime::Combiner combiner, Value left, Value right) {
  runtime::with_combiner(combiner, static_cast<Value>(kJunk),
                         [&](const auto& step) { left = step(left, right); });
  return left;
}

}  // namespace shardproof::cuda
