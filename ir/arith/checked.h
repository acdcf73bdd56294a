#pragma once

#include <cstdint>
#include <stdexcept>

// 64-bit arithmetic that throws rather than wraps.
namespace shardproof::checked {

class Overflow : public std::overflow_error {
 public:
  Overflow() : std::overflow_error("integer overflow: a value does not fit in 64 bits") {}
};

inline int64_t add(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result)) throw Overflow();
  return result;
}

inline int64_t sub(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_sub_overflow(left, right, &result)) throw Overflow();
  return result;
}

inline int64_t mul(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) throw Overflow();
  return result;
}

// The divisor must not be zero.
inline int64_t floor_div(int64_t dividend, int64_t divisor) {
  if (divisor == -1) return sub(0, dividend);
  const bool rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return dividend / divisor - (rounded_up ? 1 : 0);
}

inline int64_t floor_mod(int64_t dividend, int64_t divisor) {
  if (divisor == -1) return 0;
  const int64_t remainder = dividend % divisor;
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

inline int64_t ceil_div(int64_t dividend, int64_t divisor) {
  return floor_div(dividend, divisor) + (floor_mod(dividend, divisor) != 0 ? 1 : 0);
}

}  // namespace shardproof::checked
