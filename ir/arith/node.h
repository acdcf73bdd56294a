#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/arith/term.h"

// What Terms and Formulas point to. Nodes are immutable, unique within their Algebra, and each
// denotes a total function of the variables, whatever was known when it was made.
namespace shardproof {

class Algebra;

// Bit `index % 64` is set for each variable that a node depends on.
using VariableMask = uint64_t;

enum class AtomKind : uint8_t {
  kVariable,
  kQuotient,  // floor_div(left, right)
  kMin,
  kMax,
  kSelect,   // `left` if `condition`, else `right`
  kProduct,  // of two or more `factors`, none a product, ordered by id
};

struct Atom {
  AtomKind kind = AtomKind::kVariable;
  Term left;
  Term right;
  Formula condition;
  std::vector<const Atom*> factors;
  std::string name;
  // Counts variables alone.
  size_t variable = 0;

  size_t id = 0;
  VariableMask variables = 0;
  int depth = 0;
  // The atom by itself.
  const Sum* alone = nullptr;

  Term term() const { return {alone, 0}; }
  bool is_quotient_by_number() const { return kind == AtomKind::kQuotient && right.is_number(); }
};

struct Part {
  const Atom* atom = nullptr;
  int64_t coefficient = 0;
};

struct Sum {
  // Not empty, ordered by atom id, with no zero coefficient.
  std::vector<Part> parts;
  // This sum is `scale` times `primitive`, whose coefficients are coprime, the first positive.
  const Sum* primitive = nullptr;
  int64_t scale = 1;

  Algebra* algebra = nullptr;
  size_t id = 0;
  VariableMask variables = 0;
  int depth = 0;

  // The atom, if the sum is that and nothing more.
  const Atom* lone_atom() const {
    return parts.size() == 1 && parts[0].coefficient == 1 ? parts[0].atom : nullptr;
  }
};

enum class PredicateKind : uint8_t { kAtLeast, kEquals, kAll };

struct Predicate {
  PredicateKind kind = PredicateKind::kAll;
  // A primitive sum and the number that it is compared with.
  const Sum* sum = nullptr;
  int64_t bound = 0;
  std::vector<Formula> operands;

  Algebra* algebra = nullptr;
  size_t id = 0;
  VariableMask variables = 0;
  int depth = 0;
};

inline VariableMask variables_of(Term term) { return term.is_number() ? 0 : term.sum()->variables; }

inline VariableMask variables_of(Formula formula) {
  return formula.predicate() == nullptr ? 0 : formula.predicate()->variables;
}

// The factors of a product, or else the atom itself.
std::vector<const Atom*> factors_of(const Atom& atom);

// Writes `term` as `quotient * factor + rest`, where `factor` divides no part of `rest`.
struct Factored {
  Term quotient;
  Term rest;
};
Factored factor_out(Term term, const Atom& factor);

// The quotient by a positive number, if known bounds give it without a new atom.
std::optional<Term> fold_quotient(Term dividend, int64_t divisor);

}  // namespace shardproof
