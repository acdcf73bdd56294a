#include "ir/arith/interval.h"

#include <algorithm>
#include <array>

#include "ir/arith/checked.h"

namespace shardproof {
namespace {

__extension__ using Wide = __int128;

// Larger than any product of two bounds, and still safe to add to itself.
constexpr Wide kInfinity = (Wide{1} << 126) - 1;

Wide low_of(Interval interval) { return interval.has_low() ? interval.low : -kInfinity; }
Wide high_of(Interval interval) { return interval.has_high() ? interval.high : kInfinity; }

Wide times(Wide left, Wide right) {
  if (left == 0 || right == 0) return 0;
  const auto is_infinite = [](Wide end) { return end == kInfinity || end == -kInfinity; };
  if (!is_infinite(left) && !is_infinite(right)) return left * right;
  return (left < 0) == (right < 0) ? kInfinity : -kInfinity;
}

Interval narrow(Wide low, Wide high) {
  return {static_cast<int64_t>(std::clamp<Wide>(low, Interval::kNoLow, Interval::kNoHigh - 1)),
          static_cast<int64_t>(std::clamp<Wide>(high, Interval::kNoLow + 1, Interval::kNoHigh))};
}

}  // namespace

Interval Interval::point(int64_t number) { return narrow(number, number); }

bool Interval::has_at_most(int64_t count) const { return high_of(*this) - low_of(*this) < count; }

Interval operator+(Interval left, Interval right) {
  return narrow(low_of(left) + low_of(right), high_of(left) + high_of(right));
}

Interval operator*(Interval left, Interval right) {
  const std::array corners{times(low_of(left), low_of(right)), times(low_of(left), high_of(right)),
                           times(high_of(left), low_of(right)),
                           times(high_of(left), high_of(right))};
  return narrow(std::ranges::min(corners), std::ranges::max(corners));
}

Interval intersect(Interval left, Interval right) {
  return {std::max(left.low, right.low), std::min(left.high, right.high)};
}

Interval hull(Interval left, Interval right) {
  return {std::min(left.low, right.low), std::max(left.high, right.high)};
}

Interval floor_div(Interval dividend, int64_t divisor) {
  if (dividend.has_low()) dividend.low = checked::floor_div(dividend.low, divisor);
  if (dividend.has_high()) dividend.high = checked::floor_div(dividend.high, divisor);
  return dividend;
}

Interval exact_div(Interval multiple, int64_t divisor) {
  if (multiple.has_low()) multiple.low = checked::ceil_div(multiple.low, divisor);
  if (multiple.has_high()) multiple.high = checked::floor_div(multiple.high, divisor);
  return multiple;
}

}  // namespace shardproof
