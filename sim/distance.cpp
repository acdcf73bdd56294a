#include "sim/distance.h"

#include <algorithm>
#include <cmath>

namespace shardproof::sim {

Distance distance(Numbers one, Numbers other) {
  Distance found;
  for (size_t i = 0; i < one.size(); ++i) {
    const double apart = one[i] == other[i] ? 0 : std::abs(one[i] - other[i]);
    if (std::isnan(apart)) return {HUGE_VAL, static_cast<int64_t>(i)};
    if (apart > found.largest) found = {apart, static_cast<int64_t>(i)};
  }
  return found;
}

void discount(std::span<double> numbers, Numbers counterparts, double share) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isfinite(numbers[i]) || !std::isfinite(counterparts[i])) continue;
    const double reach = share * std::abs(counterparts[i]);
    numbers[i] = std::clamp(counterparts[i], numbers[i] - reach, numbers[i] + reach);
  }
}

double magnitude(Numbers numbers) {
  double largest = 0;
  for (const double number : numbers) {
    if (std::isfinite(number)) largest = std::max(largest, std::abs(number));
  }
  return largest;
}

bool all_finite(Numbers numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

double epsilon_of(DType dtype) {
  return is_float(dtype) ? std::ldexp(1, 1 - significant_bits(dtype)) : 0;
}

}  // namespace shardproof::sim
