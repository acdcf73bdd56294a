#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/arith/interval.h"
#include "ir/arith/node.h"

namespace shardproof {

// The cheap consequences of the formulas learned so far: bounds, truth values and substitutions.
// It answers most questions about a plan, and spares the solver those. Learning is undone by `pop`.
class Knowledge {
 public:
  void push();
  void pop();
  void learn(Formula formula);

  Interval bounds(const Sum& sum);
  std::optional<bool> truth(const Predicate& predicate) const;
  // An equal term with learned equations put in: once `N % 4 == 0` is known, N becomes 4 * (N / 4),
  // which later divisions cancel.
  Term substituted(Term term);

 private:
  struct Entry {
    Interval learned;
    Interval computed;
    uint64_t computed_at = 0;
  };

  Entry& entry(const Sum& primitive);
  void restrict(Term term, Interval interval);
  void learn_comparison(const Predicate& predicate, bool holds);
  void learn_substitution(const Predicate& equation);
  Interval structural_bounds(const Sum& primitive);
  Interval atom_bounds(const Atom& atom);

  // Indexed by sum id.
  std::vector<Entry> entries_;
  std::unordered_map<const Predicate*, bool> truths_;
  std::unordered_map<const Atom*, Term> substitutions_;
  std::vector<std::function<void()>> undo_;
  std::vector<size_t> levels_;
  // Advances whenever a learned bound changes.
  uint64_t epoch_ = 1;
};

}  // namespace shardproof
