// Comparisons and connectives, folded by what is known.
#include <algorithm>

#include "ir/arith/algebra.h"
#include "ir/arith/checked.h"

namespace shardproof {
namespace {

Formula recall(Formula formula) {
  const Predicate& predicate = *formula.predicate();
  const std::optional<bool> known = predicate.algebra->knowledge().truth(predicate);
  return known ? Formula(*known != formula.negated()) : formula;
}

Formula not_negative(Term term);

Formula at_least(const Sum& primitive, int64_t bound) {
  const Term sum(&primitive, 0);
  const Interval range = bounds(sum);
  if (range.has_low() && range.low >= bound) return true;
  if (range.has_high() && range.high < bound) return false;

  // These two keep a condition on an index a bound on that index, even across a reshape.
  const Atom* atom = primitive.lone_atom();
  int64_t scaled = 0;
  if (atom != nullptr && atom->is_quotient_by_number() &&
      !__builtin_mul_overflow(bound, atom->right.number(), &scaled)) {
    return not_negative(atom->left - scaled);
  }
  int64_t radix = 1;
  for (const Part& part : primitive.parts) radix = std::max(radix, std::abs(part.coefficient));
  if (radix > 1) {
    const std::optional<Term> high = fold_quotient(sum - bound, radix);
    if (high && (high->is_number() || high->sum()->parts.size() < primitive.parts.size())) {
      return not_negative(*high);
    }
  }
  return primitive.algebra->make_predicate(
      {.kind = PredicateKind::kAtLeast, .sum = &primitive, .bound = bound});
}

Formula not_negative(Term term) {
  if (term.is_number()) return term.number() >= 0;
  const Sum& sum = *term.sum();
  const int64_t limit = checked::floor_div(term.offset(), std::abs(sum.scale));
  return sum.scale > 0 ? at_least(*sum.primitive, checked::sub(0, limit))
                       : !at_least(*sum.primitive, checked::add(limit, 1));
}

}  // namespace

Formula less_equal(Term left, Term right) {
  if (left.sum() == right.sum()) return left.offset() <= right.offset();
  return not_negative(right - left);
}

Formula less(Term left, Term right) { return !less_equal(right, left); }

Formula equal(Term left, Term right) {
  if (left.sum() == right.sum()) return left.offset() == right.offset();
  const Term difference = left - right;
  const Sum& sum = *difference.sum();
  if (checked::floor_mod(difference.offset(), sum.scale) != 0) return false;
  const int64_t value = checked::floor_div(difference.offset(), -sum.scale);
  const Interval range = bounds(Term(sum.primitive, 0));
  if (!range.contains(value)) return false;
  if (range.is_point()) return true;
  return recall(sum.algebra->make_predicate(
      {.kind = PredicateKind::kEquals, .sum = sum.primitive, .bound = value}));
}

Formula within(Term index, Term extent) { return less_equal(0, index) & less(index, extent); }

Formula all_of(const std::vector<Formula>& formulas) {
  std::vector<Formula> operands;
  for (const Formula formula : formulas) {
    if (formula.is_false()) return false;
    if (formula.is_true()) continue;
    if (formula.predicate()->kind == PredicateKind::kAll && !formula.negated()) {
      std::ranges::copy(formula.predicate()->operands, std::back_inserter(operands));
    } else {
      operands.push_back(formula);
    }
  }
  std::ranges::sort(operands, {}, key_of);
  operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
  if (std::ranges::adjacent_find(operands, {}, &Formula::predicate) != operands.end()) return false;
  if (operands.empty()) return true;
  if (operands.size() == 1) return operands[0];
  Algebra& algebra = *operands[0].predicate()->algebra;
  return recall(algebra.make_predicate({.operands = std::move(operands)}));
}

Formula any_of(std::vector<Formula> formulas) {
  for (Formula& formula : formulas) formula = !formula;
  return !all_of(formulas);
}

Formula operator&(Formula left, Formula right) {
  if (left.is_true() || right.is_false()) return right;
  if (right.is_true() || left.is_false()) return left;
  return all_of({left, right});
}

Formula& Formula::operator&=(Formula other) { return *this = *this & other; }
Formula operator|(Formula left, Formula right) { return !((!left) & (!right)); }
Formula implies(Formula premise, Formula conclusion) { return (!premise) | conclusion; }

}  // namespace shardproof
