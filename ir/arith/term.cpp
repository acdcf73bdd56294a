// Sums, products, extremes and choices of Terms.
#include "ir/arith/term.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/arith/algebra.h"
#include "ir/arith/checked.h"

namespace shardproof {
namespace {

constexpr size_t kMaxProductParts = 4096;

// `left + right * scale`
Term add_scaled(Term left, Term right, int64_t scale) {
  const int64_t offset = checked::add(left.offset(), checked::mul(right.offset(), scale));
  if (right.is_number() || scale == 0) return {left.sum(), offset};
  if (left.is_number() && scale == 1) return {right.sum(), offset};
  if (left.sum() == right.sum() && scale == -1) return offset;
  std::vector<Part> parts;
  if (!left.is_number()) parts = left.sum()->parts;
  for (const Part& part : right.sum()->parts) {
    parts.push_back({part.atom, checked::mul(part.coefficient, scale)});
  }
  return right.sum()->algebra->make_sum(std::move(parts), offset);
}

const Atom& product_of(Algebra& algebra, std::vector<const Atom*> factors) {
  if (factors.size() == 1) return *factors[0];
  std::ranges::sort(factors, {}, &Atom::id);
  return algebra.make_atom({.kind = AtomKind::kProduct, .factors = std::move(factors)});
}

Term multiply_sums(const Sum& left, const Sum& right) {
  if (left.parts.size() * right.parts.size() > kMaxProductParts) {
    throw TooComplex("a product of sizes grew too long");
  }
  std::vector<Part> parts;
  for (const Part& one : left.parts) {
    for (const Part& other : right.parts) {
      std::vector<const Atom*> factors = factors_of(*one.atom);
      std::ranges::copy(factors_of(*other.atom), std::back_inserter(factors));
      parts.push_back({&product_of(*left.algebra, std::move(factors)),
                       checked::mul(one.coefficient, other.coefficient)});
    }
  }
  return left.algebra->make_sum(std::move(parts));
}

Term extreme(AtomKind kind, Term left, Term right) {
  const bool lower_wins = kind == AtomKind::kMin;
  const Formula ascending = less_equal(left, right);
  if (ascending.is_true()) return lower_wins ? left : right;
  if (ascending.is_false() || less_equal(right, left).is_true()) return lower_wins ? right : left;
  // One order and no shared offset, so that equal extremes are one atom.
  if (left.is_number() || (!right.is_number() && right.sum()->id < left.sum()->id)) {
    std::swap(left, right);
  }
  const int64_t offset = left.offset();
  const Atom& atom = left.sum()->algebra->make_atom(
      {.kind = kind, .left = left - offset, .right = right - offset});
  return atom.term() + offset;
}

// Deeper levels are elided: shared subterms would make the text exponentially long.
constexpr int kPrintedDepth = 4;

std::string text_of(Term term, int depth);

std::string text_of(const Atom& atom, int depth) {
  if (atom.kind == AtomKind::kVariable) return atom.name;
  if (depth == 0) return "...";
  if (atom.kind == AtomKind::kProduct) {
    std::vector<std::string> factors;
    for (const Atom* factor : atom.factors) factors.push_back(text_of(*factor, depth));
    return fmt::format("{}", fmt::join(factors, "*"));
  }
  const std::string left = text_of(atom.left, depth - 1);
  const std::string right = text_of(atom.right, depth - 1);
  if (atom.kind == AtomKind::kQuotient) return fmt::format("(({}) / ({}))", left, right);
  if (atom.kind == AtomKind::kSelect) return fmt::format("({} or {})", left, right);
  return fmt::format("{}({}, {})", atom.kind == AtomKind::kMin ? "min" : "max", left, right);
}

std::string text_of(Term term, int depth) {
  if (term.is_number()) return std::to_string(term.number());
  std::vector<std::string> pieces;
  for (const Part& part : term.sum()->parts) {
    const std::string atom = text_of(*part.atom, depth);
    pieces.push_back(part.coefficient == 1 ? atom : fmt::format("{}*{}", part.coefficient, atom));
  }
  if (term.offset() != 0) pieces.push_back(std::to_string(term.offset()));
  return fmt::format("{}", fmt::join(pieces, " + "));
}

}  // namespace

int64_t Term::number() const {
  if (!is_number()) throw std::logic_error("a term with variables was taken for a number");
  return offset_;
}

Term operator+(Term left, Term right) { return add_scaled(left, right, 1); }

Term operator-(Term left, Term right) {
  if (right.is_number()) return {left.sum(), checked::sub(left.offset(), right.offset())};
  return add_scaled(left, right, -1);
}

Term operator-(Term term) { return Term(0) - term; }

Term operator*(Term left, Term right) {
  if (right.is_number()) return add_scaled(0, left, right.number());
  if (left.is_number()) return add_scaled(0, right, left.number());
  return multiply_sums(*left.sum(), *right.sum()) + Term(left.sum(), 0) * right.offset() +
         right * left.offset();
}

Term min(Term left, Term right) { return extreme(AtomKind::kMin, left, right); }
Term max(Term left, Term right) { return extreme(AtomKind::kMax, left, right); }

Term select(Formula condition, Term if_true, Term if_false) {
  if (condition.is_true() || if_true == if_false) return if_true;
  if (condition.is_false()) return if_false;
  if (condition.negated()) return select(!condition, if_false, if_true);
  return condition.predicate()
      ->algebra
      ->make_atom(
          {.kind = AtomKind::kSelect, .left = if_true, .right = if_false, .condition = condition})
      .term();
}

std::vector<const Atom*> factors_of(const Atom& atom) {
  return atom.kind == AtomKind::kProduct ? atom.factors : std::vector{&atom};
}

Factored factor_out(Term term, const Atom& factor) {
  if (term.is_number()) return {0, term};
  Algebra& algebra = *term.sum()->algebra;
  std::vector<Part> quotient;
  std::vector<Part> rest;
  int64_t bare = 0;
  for (const Part& part : term.sum()->parts) {
    std::vector<const Atom*> factors = factors_of(*part.atom);
    const auto found = std::ranges::find(factors, &factor);
    if (found == factors.end()) {
      rest.push_back(part);
    } else if (factors.size() == 1) {
      bare = part.coefficient;
    } else {
      factors.erase(found);
      quotient.push_back({&product_of(algebra, std::move(factors)), part.coefficient});
    }
  }
  const Term multiplier = algebra.make_sum(std::move(quotient), bare);
  return {multiplier, algebra.make_sum(std::move(rest), term.offset())};
}

std::string to_string(Term term) { return text_of(term, kPrintedDepth); }

}  // namespace shardproof
