#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/arith/algebra.h"
#include "ir/deadline.h"
#include "ir/dtype.h"

namespace shardproof::proof {

// The value of one element, in a normal form. Equal forms are equal for all inputs; unequal forms
// are only a lead.
struct Form {
  enum class Kind : uint8_t {
    kFinite,
    kInfinity,
    kMinusInfinity,
    // Truly arbitrary, NaN included.
    kJunk,
    // Beyond the normal form. Equals nothing, and unlike junk excuses nothing in a spec.
    kOpaque,
  };

  Kind kind = Kind::kFinite;
  // Of a finite form.
  size_t polynomial = 0;

  bool is_finite() const { return kind == Kind::kFinite; }
  auto operator<=>(const Form&) const = default;
};

// An unknown of the polynomials: an input element, or a function of forms that is not expanded.
struct Symbol {
  enum class Kind : uint8_t { kInput, kInteger, kGrouped, kMax, kMin, kCast, kWrap, kQuotient };

  Kind kind = Kind::kInput;
  std::vector<Form> operands;
  // Whatever else tells it from other symbols.
  std::vector<int64_t> key;
  // Set if it is exactly a value of this dtype.
  std::optional<DType> dtype;
  // Whether it may be infinite or NaN, so that it must not cancel. Inherited from the operands.
  bool fragile = false;
};

// Rational combinations of products of symbols, each stored once. Sums are not multiplied out, so
// a form stays as small as the program that made it.
class Polynomials {
 public:
  explicit Polynomials(const Deadline& deadline);

  Form constant(const mpq_class& number);
  Form symbol(Symbol symbol, int64_t exponent = 1);
  // These take finite forms.
  Form sum(const std::vector<Form>& forms);
  Form product(const std::vector<Form>& forms);
  Form scaled(Form form, const mpq_class& factor);

  std::optional<mpq_class> as_constant(Form form) const;
  // The symbol, if the form is a multiple of one; the multiplier is then `leading(form)`.
  const Symbol* as_multiple(Form form) const;
  const Symbol* as_symbol(Form form) const;
  // The coefficient of the last monomial, or 1 for zero.
  mpq_class leading(Form form) const;
  // An order of forms that a common positive factor does not change.
  bool precedes(Form left, Form right) const;
  bool is_fragile(Form form) const;

 private:
  // Symbol and exponent, by symbol.
  using Powers = std::map<size_t, int64_t>;
  // Monomial and coefficient, by monomial. Monomial 0 is the empty product.
  using Terms = std::vector<std::pair<size_t, mpq_class>>;

  struct Monomial {
    Powers powers;
    bool fragile = false;
  };

  size_t intern(Symbol symbol);
  size_t intern(const Powers& powers);
  Form intern(Terms terms);
  const Terms& terms(Form form) const { return *polynomials_[form.polynomial]; }

  // One reduction over a large mesh can take seconds.
  Deadline deadline_;
  std::deque<Symbol> symbols_;
  std::deque<Monomial> monomials_;
  std::vector<const Terms*> polynomials_;
  std::unordered_map<std::vector<int64_t>, size_t, KeyHash> symbol_index_;
  std::map<Powers, size_t> monomial_index_;
  std::map<Terms, size_t> polynomial_index_;
  size_t stored_terms_ = 0;
};

}  // namespace shardproof::proof
