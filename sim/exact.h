#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <string>

#include "runtime/scalar.h"
#include "sim/names.h"

namespace shardproof::sim {

// An element with no rounding error: a rational, an infinity, or junk.
struct Exact {
  mpq_class finite;
  // +1 or -1 for an infinity.
  int infinity = 0;
  // Stands for any value at all, NaN too. It spreads through every operation.
  bool is_junk = false;

  static Exact junk() { return {.is_junk = true}; }
  int sign() const { return infinity != 0 ? infinity : sgn(finite); }
  size_t bits() const;
};

// Junk equals nothing, not even itself.
bool same(const Exact& left, const Exact& right);

// NaN becomes junk.
Exact exact_of(Cell cell);
// The number as an element of `dtype`; a float is not rounded.
Exact exact_of(const Scalar& scalar, DType dtype);
// The nearest value of `dtype`, which for an integer dtype `value` must already be.
Cell cell_of(const Exact& value, DType dtype);
using runtime::cell_of;

// Floats are reals here; integers wrap, and their division truncates. Not for kAverage.
Exact combine(Combiner combiner, const Exact& left, const Exact& right, DType dtype);
// A cast that really rounds, truncates and clamps, or wraps, as runtime::convert does.
Exact narrow(const Exact& value, DType from, DType to);

std::string to_string(const Exact& value);

}  // namespace shardproof::sim
