#include "ir/arith/knowledge.h"

#include <algorithm>

#include "ir/arith/algebra.h"
#include "ir/arith/checked.h"

namespace shardproof {
namespace {

bool has_atom(const Sum& sum, const Atom* atom) {
  return std::ranges::find(sum.parts, atom, &Part::atom) != sum.parts.end();
}

// Whether `atom` is in the sum, or in the dividend of one of its quotients other than `except`.
bool mentions(const Sum& sum, const Atom* atom, const Atom& except) {
  return has_atom(sum, atom) || std::ranges::any_of(sum.parts, [&](const Part& part) {
           return part.atom != &except && part.atom->is_quotient_by_number() &&
                  has_atom(*part.atom->left.sum(), atom);
         });
}

// A quotient q = t / k obeys k*q = t - r with 0 <= r < k. Putting that in shows, for one, that
// t - k*q is small, which bounding each part by itself cannot.
Interval bounds_by_remainder(const Sum& sum) {
  for (auto part = sum.parts.rbegin(); part != sum.parts.rend(); ++part) {
    const Atom& atom = *part->atom;
    const auto in_sum = [&](const Part& inner) { return mentions(sum, inner.atom, atom); };
    if (!atom.is_quotient_by_number() || std::ranges::none_of(atom.left.sum()->parts, in_sum)) {
      continue;
    }
    try {
      const int64_t divisor = atom.right.number();
      const Term rest = Term(&sum, 0) - atom.term() * part->coefficient;
      const Interval remainder = Interval{0, divisor - 1} * Interval::point(-part->coefficient);
      return exact_div(bounds(rest * divisor + atom.left * part->coefficient) + remainder, divisor);
    } catch (const checked::Overflow&) {
      break;
    }
  }
  return {};
}

// k*u - j*u is (k - j) * u.
Interval bounds_by_common_factor(const Sum& sum) {
  const Atom& last = *sum.parts.back().atom;
  for (const Atom* factor : last.factors) {
    const Factored factored = factor_out(Term(&sum, 0), *factor);
    if (factored.rest == Term(0)) return bounds(factored.quotient) * bounds(factor->term());
  }
  return {};
}

Interval quotient_bounds(Interval dividend, Interval divisor) {
  if (divisor.is_point() && divisor.low > 0) return floor_div(dividend, divisor.low);
  if (dividend.low < 0 || divisor.low < 0) return {};
  return {0, floor_div(dividend, std::max<int64_t>(divisor.low, 1)).high};
}

}  // namespace

void Knowledge::push() { levels_.push_back(undo_.size()); }

void Knowledge::pop() {
  for (; undo_.size() > levels_.back(); undo_.pop_back()) undo_.back()();
  levels_.pop_back();
  ++epoch_;
}

void Knowledge::learn(Formula formula) {
  const Predicate* predicate = formula.predicate();
  if (predicate == nullptr) return;
  const bool holds = !formula.negated();
  if (predicate->kind != PredicateKind::kAtLeast && truths_.emplace(predicate, holds).second) {
    undo_.emplace_back([this, predicate] { truths_.erase(predicate); });
  }
  if (predicate->kind != PredicateKind::kAll) {
    learn_comparison(*predicate, holds);
  } else if (holds) {
    for (const Formula operand : predicate->operands) learn(operand);
  }
}

void Knowledge::learn_comparison(const Predicate& predicate, bool holds) {
  const Term sum(predicate.sum, 0);
  const Interval at = Interval::point(predicate.bound);
  const Interval below = at + Interval{.high = -1};
  if (predicate.kind == PredicateKind::kAtLeast) {
    restrict(sum, holds ? Interval{.low = at.low} : below);
  } else if (holds) {
    restrict(sum, at);
    learn_substitution(predicate);
  } else if (const Interval range = bounds(*predicate.sum); at.is_point()) {
    if (range.low == predicate.bound) restrict(sum, at + Interval{.low = 1});
    if (range.high == predicate.bound) restrict(sum, below);
  }
}

void Knowledge::learn_substitution(const Predicate& equation) {
  const std::vector<Part>& parts = equation.sum->parts;
  // Substituting only among untouched atoms keeps substitutions free of cycles.
  const auto touched = [&](const Part& part) { return substitutions_.contains(part.atom); };
  if (parts.size() < 2 || std::ranges::any_of(parts, touched)) return;
  for (const Part& part : parts) {
    const Atom* atom = part.atom;
    const auto divides_it = [&](const Part& other) {
      return other.atom->kind == AtomKind::kQuotient && other.atom->left == atom->term();
    };
    if (std::abs(part.coefficient) != 1 ||
        (atom->kind != AtomKind::kVariable && std::ranges::none_of(parts, divides_it))) {
      continue;
    }
    const Term value = atom->term() - (Term(equation.sum, 0) - equation.bound) * part.coefficient;
    restrict(value, bounds(*atom->alone));
    substitutions_.emplace(atom, value);
    undo_.emplace_back([this, atom] { substitutions_.erase(atom); });
    return;
  }
}

void Knowledge::restrict(Term term, Interval interval) {
  const Sum& sum = *term.sum();
  const Interval sign = Interval::point(sum.scale < 0 ? -1 : 1);
  const Interval shifted = interval + Interval::point(term.offset()) * Interval::point(-1);
  Interval& learned = entry(*sum.primitive).learned;
  undo_.emplace_back(
      [this, id = sum.primitive->id, before = learned] { entries_[id].learned = before; });
  learned = intersect(learned, exact_div(shifted * sign, std::abs(sum.scale)));
  ++epoch_;
}

Knowledge::Entry& Knowledge::entry(const Sum& primitive) {
  if (primitive.id >= entries_.size()) entries_.resize(2 * primitive.id + 16);
  return entries_[primitive.id];
}

Interval Knowledge::bounds(const Sum& sum) {
  const Sum& primitive = *sum.primitive;
  if (entry(primitive).computed_at != epoch_) {
    const Interval structural = structural_bounds(primitive);
    Entry& stored = entry(primitive);
    stored.computed = intersect(stored.learned, structural);
    stored.computed_at = epoch_;
  }
  const Interval range = entry(primitive).computed;
  return sum.scale == 1 ? range : range * Interval::point(sum.scale);
}

Interval Knowledge::structural_bounds(const Sum& primitive) {
  if (const Atom* atom = primitive.lone_atom()) return atom_bounds(*atom);
  Interval range = Interval::point(0);
  for (const Part& part : primitive.parts) {
    range = range + bounds(*part.atom->alone) * Interval::point(part.coefficient);
  }
  return intersect(range,
                   intersect(bounds_by_remainder(primitive), bounds_by_common_factor(primitive)));
}

Interval Knowledge::atom_bounds(const Atom& atom) {
  const Interval left = shardproof::bounds(atom.left);
  const Interval right = shardproof::bounds(atom.right);
  switch (atom.kind) {
    case AtomKind::kVariable:
      break;
    case AtomKind::kQuotient:
      return quotient_bounds(left, right);
    case AtomKind::kMin:
      return {std::min(left.low, right.low), std::min(left.high, right.high)};
    case AtomKind::kMax:
      return {std::max(left.low, right.low), std::max(left.high, right.high)};
    case AtomKind::kSelect:
      return hull(left, right);
    case AtomKind::kProduct: {
      Interval range = Interval::point(1);
      for (const Atom* factor : atom.factors) range = range * bounds(*factor->alone);
      return range;
    }
  }
  return {};
}

std::optional<bool> Knowledge::truth(const Predicate& predicate) const {
  const auto found = truths_.find(&predicate);
  if (found == truths_.end()) return std::nullopt;
  return found->second;
}

Term Knowledge::substituted(Term term) {
  if (term.is_number()) return term;
  Term result = term;
  for (const Part& part : term.sum()->parts) {
    Term value = part.atom->term();
    if (const Interval range = bounds(*part.atom->alone); range.is_point()) {
      value = range.low;
    } else if (const auto found = substitutions_.find(part.atom); found != substitutions_.end()) {
      value = substituted(found->second);
    }
    result = result + (value - part.atom->term()) * part.coefficient;
  }
  return result;
}

}  // namespace shardproof
