#include "ir/number_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace shardproof {
namespace {

// Past this many zeros after the point, an exponent reads better.
constexpr size_t kLeadingZeros = 4;
// Past this many, a power of two reads better as a divisor than as digits.
constexpr size_t kBinaryPlaces = 16;

}  // namespace

std::string number_text(const Number& number) {
  if (number.infinity != 0) return number.infinity > 0 ? "inf" : "-inf";
  const mpz_class& numerator = number.finite.get_num();
  const mpz_class& denominator = number.finite.get_den();
  mpz_class rest = denominator;
  const size_t twos = mpz_remove(rest.get_mpz_t(), rest.get_mpz_t(), mpz_class(2).get_mpz_t());
  const size_t fives = mpz_remove(rest.get_mpz_t(), rest.get_mpz_t(), mpz_class(5).get_mpz_t());
  const size_t places = std::max(twos, fives);
  if (places == 0 && rest == 1) return numerator.get_str() + ".0";
  if (rest != 1 || twos > fives + kBinaryPlaces) {
    return fmt::format("{}.0 / {}", numerator.get_str(), denominator.get_str());
  }
  mpz_class scale;
  mpz_ui_pow_ui(scale.get_mpz_t(), 10, places);
  std::string digits = mpz_class(abs(numerator) * scale / denominator).get_str();
  const std::string_view sign = numerator < 0 ? "-" : "";
  if (places > digits.size() + kLeadingZeros) return fmt::format("{}{}e-{}", sign, digits, places);
  if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
  return std::string(sign) + digits.insert(digits.size() - places, ".");
}

}  // namespace shardproof
