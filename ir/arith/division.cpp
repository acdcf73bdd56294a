// Floor division of Terms. Each simplification is an identity, given the known bounds.
#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "ir/arith/algebra.h"
#include "ir/arith/checked.h"

namespace shardproof {
namespace {

// Writes `dividend` as `quotient * divisor + rest`. With `whole_multiples_only`, a part moves to
// the quotient entirely or not at all; otherwise every coefficient of the rest lies in 0..divisor.
Factored pull_multiples(Term dividend, int64_t divisor, bool whole_multiples_only) {
  std::vector<Part> quotient;
  std::vector<Part> rest;
  for (const Part& part : dividend.sum()->parts) {
    const int64_t remainder = checked::floor_mod(part.coefficient, divisor);
    if (whole_multiples_only && remainder != 0) {
      rest.push_back(part);
    } else {
      quotient.push_back({part.atom, checked::floor_div(part.coefficient, divisor)});
      rest.push_back({part.atom, remainder});
    }
  }
  Algebra& algebra = *dividend.sum()->algebra;
  const Term pulled =
      algebra.make_sum(std::move(quotient), checked::floor_div(dividend.offset(), divisor));
  return {pulled,
          algebra.make_sum(std::move(rest), checked::floor_mod(dividend.offset(), divisor))};
}

bool has_no_new_atom(Term term, const Sum& original) {
  return term.is_number() || std::ranges::all_of(term.sum()->parts, [&](const Part& part) {
           return std::ranges::find(original.parts, part.atom, &Part::atom) != original.parts.end();
         });
}

// (8*a + b) / 64 is a / 8 where b lies in 0..8: low digits do not matter.
std::optional<Term> drop_low_digits(Term dividend, int64_t divisor) {
  std::set<int64_t, std::greater<>> radices;
  for (const Part& part : dividend.sum()->parts)
    radices.insert(std::gcd(part.coefficient, divisor));
  radices.erase(1);
  for (const int64_t radix : radices) {
    const Term high = floor_div(dividend, radix);
    if (has_no_new_atom(high, *dividend.sum())) return floor_div(high, divisor / radix);
  }
  return std::nullopt;
}

// `dividend` has variables, an offset in 0..divisor, and no coefficient that `divisor` divides.
Term irreducible_quotient(Term dividend, int64_t divisor) {
  if (const std::optional<Term> shortened = drop_low_digits(dividend, divisor)) return *shortened;
  const Atom* inner = dividend.sum()->lone_atom();
  int64_t combined = 0;
  if (inner != nullptr && inner->is_quotient_by_number() &&
      !__builtin_mul_overflow(inner->right.number(), divisor, &combined)) {
    return floor_div(inner->left + inner->right * dividend.offset(), combined);
  }
  Algebra& algebra = *dividend.sum()->algebra;
  return algebra.make_atom({.kind = AtomKind::kQuotient, .left = dividend, .right = divisor})
      .term();
}

Term quotient_by_number(Term dividend, int64_t divisor) {
  if (divisor == 0) return 0;
  if (dividend.is_number()) return checked::floor_div(dividend.number(), divisor);
  if (divisor == 1) return dividend;
  if (divisor < 0) return quotient_by_number(-dividend, checked::sub(0, divisor));
  if (const std::optional<Term> folded = fold_quotient(dividend, divisor)) return *folded;
  const Factored pulled = pull_multiples(dividend, divisor, true);
  return pulled.quotient + irreducible_quotient(pulled.rest, divisor);
}

}  // namespace

std::optional<Term> fold_quotient(Term dividend, int64_t divisor) {
  for (const bool whole_multiples_only : {true, false}) {
    const Factored pulled = pull_multiples(dividend, divisor, whole_multiples_only);
    if (pulled.rest.is_number()) return pulled.quotient;
    const Interval carry = floor_div(bounds(pulled.rest), divisor);
    if (carry.is_point()) return pulled.quotient + carry.low;
  }
  return std::nullopt;
}

Term floor_div(Term dividend, Term divisor) {
  if (divisor.is_number()) return quotient_by_number(dividend, divisor.number());
  // (q*u + r) / (k*u) is q / k where r lies in 0..u.
  if (divisor.offset() == 0 && divisor.sum()->parts.size() == 1) {
    const Part& only = divisor.sum()->parts[0];
    for (const Atom* factor : factors_of(*only.atom)) {
      const Factored factored = factor_out(dividend, *factor);
      const Term cofactor = factor_out(divisor, *factor).quotient;
      if ((within(factored.rest, factor->term()) & less(0, cofactor)).is_true()) {
        return floor_div(factored.quotient, cofactor);
      }
    }
  }
  Algebra& algebra = *divisor.sum()->algebra;
  return algebra.make_atom({.kind = AtomKind::kQuotient, .left = dividend, .right = divisor})
      .term();
}

Term floor_mod(Term dividend, Term divisor) {
  if (dividend.is_number() && divisor.is_number() && divisor.number() != 0) {
    return checked::floor_mod(dividend.number(), divisor.number());
  }
  return dividend - floor_div(dividend, divisor) * divisor;
}

Term ceil_div(Term dividend, Term divisor) {
  if (dividend.is_number() && divisor.is_number() && divisor.number() != 0) {
    return checked::ceil_div(dividend.number(), divisor.number());
  }
  if (less(0, divisor).is_true()) return floor_div(dividend + divisor - 1, divisor);
  return -floor_div(-dividend, divisor);
}

Formula divisible(Term dividend, Term divisor) {
  if (dividend.is_number() || !divisor.is_number() || divisor.number() <= 0) {
    return equal(floor_mod(dividend, divisor), 0);
  }
  // 12*n is a multiple of 8 when n is a multiple of 2.
  const int64_t modulus = divisor.number();
  const Term rest = pull_multiples(dividend, modulus, true).rest;
  if (rest.is_number()) return rest.number() == 0;
  const int64_t common = std::gcd(rest.sum()->scale, modulus);
  if (rest.offset() % common != 0) return false;
  const Term reduced = floor_div(rest, common);
  const int64_t left = modulus / common;
  // What is left of the scale is coprime to the modulus.
  return equal(floor_mod(reduced.offset() == 0 ? Term(reduced.sum()->primitive, 0) : reduced, left),
               0);
}

}  // namespace shardproof
