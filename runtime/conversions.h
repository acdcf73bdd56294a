#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "runtime/host_device.h"

// The casts that C++ lacks, or leaves undefined.
namespace shardproof::runtime {

// A 16-bit float. It rounds straight from a double; the usual libraries go by way of float, and so
// round twice.
template <int kFractionBits, int kBias>
class Half {
 public:
  SHARDPROOF_HOST_DEVICE static double decode(uint16_t bits) {
    const uint64_t magnitude = bits % kSign;
    uint64_t wide = (magnitude + kRebias) << kDropped;
    if (magnitude < kSmallestNormal) {
      wide = std::bit_cast<uint64_t>(std::bit_cast<double>(kAligner + magnitude) -
                                     std::bit_cast<double>(kAligner));
    } else if (magnitude >= kInfinity) {
      wide = magnitude == kInfinity ? kWideInfinity : kWideNan;
    }
    return std::bit_cast<double>(wide | (bits - magnitude) << 48);
  }

  SHARDPROOF_HOST_DEVICE static uint16_t encode(double value) {
    const auto wide = std::bit_cast<uint64_t>(std::fabs(value));
    const uint64_t to_even = (uint64_t{1} << (kDropped - 1)) - 1 + ((wide >> kDropped) & 1);
    uint64_t magnitude = ((wide + to_even) >> kDropped) - kRebias;
    if (wide < (kSmallestNormal + kRebias) << kDropped) {
      magnitude =
          std::bit_cast<uint64_t>(std::fabs(value) + std::bit_cast<double>(kAligner)) - kAligner;
    } else if (magnitude > kInfinity) {
      if (wide > kWideInfinity) return kSign - 1;
      magnitude = kInfinity;
    }
    return static_cast<uint16_t>(magnitude | (std::bit_cast<uint64_t>(value) >> 48 & kSign));
  }

 private:
  static constexpr int kDropped = 52 - kFractionBits;
  static constexpr uint64_t kSign = 0x8000;
  static constexpr uint64_t kRebias = uint64_t{1023 - kBias} << kFractionBits;
  static constexpr uint64_t kSmallestNormal = uint64_t{1} << kFractionBits;
  static constexpr uint64_t kInfinity = uint64_t{2 * kBias + 1} << kFractionBits;
  static constexpr uint64_t kWideInfinity = uint64_t{0x7FF} << 52;
  static constexpr uint64_t kWideNan = uint64_t{0xFFF} << 51;
  // The bits of the double whose last place is one subnormal step: adding it rounds to those steps.
  static constexpr uint64_t kAligner = uint64_t{1023 + 1 - kBias + kDropped} << 52;
};
using BF16 = Half<7, 127>;
using F16 = Half<10, 15>;

// A double that rounds to any narrower float as `value` itself would: dropped bits leave a mark.
SHARDPROOF_HOST_DEVICE inline double with_sticky_bit(int64_t value) {
  constexpr int64_t kExact = int64_t{1} << 53;
  constexpr int64_t kMark = int64_t{1} << 11;
  if ((value > kExact || value < -kExact) && value % kMark != 0) value = (value & -kMark) | kMark;
  return static_cast<double>(value);
}

// Truncates and clamps; NaN is zero.
template <class Integer>
SHARDPROOF_HOST_DEVICE Integer saturated(double real) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(real)) return 0;
  if (real >= static_cast<double>(Limits::max())) return Limits::max();
  return real <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<Integer>(real);
}

}  // namespace shardproof::runtime
