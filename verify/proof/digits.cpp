#include "verify/proof/digits.h"

#include <algorithm>
#include <numeric>

namespace shardproof::proof {
namespace {

// Writes `dividend` as `quotient * divisor + rest`, taking out the multiples that are plain to see.
Factored visible_multiples(Term dividend, Term divisor) {
  const std::vector<Part>& parts = divisor.sum()->parts;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (std::abs(part->coefficient) != 1) continue;
    Term quotient = dividend;
    for (const Atom* factor : factors_of(*part->atom))
      quotient = factor_out(quotient, *factor).quotient;
    quotient = quotient * part->coefficient;
    return {quotient, dividend - quotient * divisor};
  }
  return {0, dividend};
}

// Positive terms whose product is the positive `divisor`.
std::vector<Term> positive_factors(Term divisor) {
  const Sum& sum = *divisor.sum();
  const int64_t content = std::gcd(sum.scale, divisor.offset());
  const Term reduced = floor_div(divisor, content);
  std::vector<Term> factors{reduced};
  if (const Atom* atom = reduced.sum()->lone_atom(); atom != nullptr && reduced.offset() == 0) {
    const std::vector<const Atom*> atoms = factors_of(*atom);
    if (std::ranges::all_of(atoms,
                            [](const Atom* each) { return bounds(each->term()).low >= 0; })) {
      factors.clear();
      for (const Atom* each : atoms) factors.push_back(each->term());
    }
  }
  factors.emplace_back(content);
  return factors;
}

// Divides by one factor at a time, first by those that cancel, since each quotient that does not
// is a new product for the solver.
Term divide(Paths& paths, Term dividend, Term divisor) {
  if (divisor.is_number()) return floor_div(dividend, divisor);
  std::vector<Term> factors = positive_factors(divisor);
  const Term content = factors.back();
  factors.pop_back();
  while (!factors.empty()) {
    const auto cancels = [&](Term factor) {
      const Factored split = visible_multiples(dividend, factor);
      return split.quotient != Term(0) && paths.proves_easily(within(split.rest, factor));
    };
    const auto found = std::ranges::find_if(factors, cancels);
    const auto chosen = found != factors.end() ? found : factors.begin();
    const Factored split = visible_multiples(dividend, *chosen);
    dividend = split.quotient;
    if (found == factors.end()) {
      paths.assume(less(0, *chosen));
      const Term carry = floor_div(split.rest, *chosen);
      paths.assume(within(split.rest - carry * *chosen, *chosen));
      dividend = dividend + carry;
    }
    factors.erase(chosen);
  }
  return floor_div(dividend, content);
}

struct Span {
  size_t begin = 0;
  size_t end = 0;
};

// Maps the dims in `source` to the dims in `target`, which have the same product.
void reshape_span(Paths& paths, const Index& index, const Shape& from, Span source, const Shape& to,
                  Span target, Index& result) {
  Term flat = 0;
  for (size_t dim = source.begin; dim < source.end; ++dim) flat = flat * from[dim] + index[dim];
  for (size_t dim = target.end; dim-- > target.begin + 1;) {
    const Term outer = element_count({to.begin() + static_cast<ptrdiff_t>(target.begin),
                                      to.begin() + static_cast<ptrdiff_t>(dim)});
    const Digits digits = split_by_division(paths, flat, to[dim], outer);
    result[dim] = digits.offset;
    flat = digits.piece;
  }
  if (target.begin < target.end) result[target.begin] = flat;
}

std::vector<Term> running_products(const Shape& shape) {
  std::vector<Term> products{1};
  for (const Term extent : shape) products.push_back(products.back() * extent);
  return products;
}

}  // namespace

Digits split_by_division(Paths& paths, Term index, Term length, Term count) {
  if (count == Term(1)) return {0, index};
  const Term piece = divide(paths, index, length);
  const Term offset = index - piece * length;
  paths.assume(within(piece, count));
  paths.assume(within(offset, length));
  return {piece, offset};
}

Digits split_by_cases(Paths& paths, Term index, Term length, int64_t count) {
  int64_t low = 0;
  for (int64_t high = count; high - low > 1;) {
    const int64_t middle = low + (high - low) / 2;
    (paths.decide(less(index, length * middle)) ? high : low) = middle;
  }
  return {low, index - length * low};
}

Index reshape_index(Paths& paths, const Index& index, const Shape& from, const Shape& to) {
  // Where leading dims have equal products on both sides, the index falls into independent spans.
  const std::vector<Term> from_products = running_products(from);
  const std::vector<Term> to_products = running_products(to);
  Index result(to.size());
  Span source;
  Span target;
  for (source.end = 1; source.end < from.size(); ++source.end) {
    for (target.end = target.begin; target.end < to.size(); ++target.end) {
      if (!paths.proves_easily(equal(from_products[source.end], to_products[target.end]))) continue;
      reshape_span(paths, index, from, source, to, target, result);
      source.begin = source.end;
      target.begin = target.end;
      break;
    }
  }
  reshape_span(paths, index, from, {source.begin, from.size()}, to, {target.begin, to.size()},
               result);
  return result;
}

}  // namespace shardproof::proof
