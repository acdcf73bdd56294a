#pragma once

#include <cstdint>

namespace shardproof {

// Inclusive bounds on an integer. The extremes of int64_t stand for no bound, and a bound that
// would overflow is loosened.
struct Interval {
  static constexpr int64_t kNoLow = INT64_MIN;
  static constexpr int64_t kNoHigh = INT64_MAX;

  int64_t low = kNoLow;
  int64_t high = kNoHigh;

  static Interval point(int64_t number);

  bool has_low() const { return low != kNoLow; }
  bool has_high() const { return high != kNoHigh; }
  bool is_point() const { return low == high; }
  bool contains(int64_t number) const { return low <= number && number <= high; }
  // Whether it is bounded, with at most `count` members.
  bool has_at_most(int64_t count) const;
};

Interval operator+(Interval left, Interval right);
Interval operator*(Interval left, Interval right);
Interval intersect(Interval left, Interval right);
Interval hull(Interval left, Interval right);
// Bounds on floor_div by a positive number.
Interval floor_div(Interval dividend, int64_t divisor);
// Bounds on the integers whose `divisor`-fold lies in `multiple`.
Interval exact_div(Interval multiple, int64_t divisor);

}  // namespace shardproof
