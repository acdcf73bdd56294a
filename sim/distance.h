#pragma once

#include <cstdint>
#include <span>

#include "ir/dtype.h"

namespace shardproof::sim {

using Numbers = std::span<const double>;

struct Distance {
  // Infinite if either side has a NaN. Equal infinities agree.
  double largest = 0;
  int64_t element = 0;
};

Distance distance(Numbers one, Numbers other);
// Moves each number towards its counterpart, by at most `share` of that counterpart.
void discount(std::span<double> numbers, Numbers counterparts, double share);
// The largest finite magnitude.
double magnitude(Numbers numbers);
bool all_finite(Numbers numbers);
// The gap between 1 and the next number of a float dtype, and 0 for any other.
double epsilon_of(DType dtype);

}  // namespace shardproof::sim
