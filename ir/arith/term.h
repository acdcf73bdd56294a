#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace shardproof {

struct Sum;
struct Predicate;

// An integer: a number, or a polynomial over the variables of an Algebra. Shapes, layouts and op
// conditions are written once in Terms; the simulator only ever meets numbers, which need no
// Algebra. `==` compares normal forms: true means equal in value, false says nothing.
// Operations throw checked::Overflow.
class Term {
 public:
  Term() = default;
  Term(int64_t number) : offset_(number) {}  // NOLINT(google-explicit-constructor)
  Term(const Sum* sum, int64_t offset) : sum_(sum), offset_(offset) {}

  bool is_number() const { return sum_ == nullptr; }
  // Throws std::logic_error unless `is_number()`.
  int64_t number() const;

  const Sum* sum() const { return sum_; }
  int64_t offset() const { return offset_; }

  bool operator==(const Term&) const = default;

 private:
  const Sum* sum_ = nullptr;
  int64_t offset_ = 0;
};

// A condition on Terms: a truth value, or a predicate of an Algebra.
class Formula {
 public:
  Formula(bool truth = true) : negated_(!truth) {}  // NOLINT(google-explicit-constructor)
  Formula(const Predicate* predicate, bool negated) : predicate_(predicate), negated_(negated) {}

  bool is_true() const { return predicate_ == nullptr && !negated_; }
  bool is_false() const { return predicate_ == nullptr && negated_; }

  const Predicate* predicate() const { return predicate_; }
  bool negated() const { return negated_; }

  Formula operator!() const { return {predicate_, !negated_}; }
  Formula& operator&=(Formula other);
  bool operator==(const Formula&) const = default;

 private:
  const Predicate* predicate_ = nullptr;
  bool negated_ = false;
};

Term operator+(Term left, Term right);
Term operator-(Term left, Term right);
Term operator-(Term term);
Term operator*(Term left, Term right);

// Rounds toward minus infinity. The quotient by zero is zero; callers rule that case out.
Term floor_div(Term dividend, Term divisor);
Term floor_mod(Term dividend, Term divisor);
Term ceil_div(Term dividend, Term divisor);
Term min(Term left, Term right);
Term max(Term left, Term right);
Term select(Formula condition, Term if_true, Term if_false);

Formula equal(Term left, Term right);
Formula less_equal(Term left, Term right);
Formula less(Term left, Term right);
// Whether `0 <= index < extent`.
Formula within(Term index, Term extent);
Formula divisible(Term dividend, Term divisor);
Formula all_of(const std::vector<Formula>& formulas);
Formula any_of(std::vector<Formula> formulas);
Formula operator&(Formula left, Formula right);
Formula operator|(Formula left, Formula right);
Formula implies(Formula premise, Formula conclusion);

// For messages: digits for a number, and a readable polynomial otherwise.
std::string to_string(Term term);

}  // namespace shardproof
