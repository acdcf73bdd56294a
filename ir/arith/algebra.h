#pragma once

#include <cstdint>
#include <deque>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/arith/knowledge.h"
#include "ir/arith/node.h"

namespace shardproof {

// Symbolic work outgrew its budget. The input may be fine, so the verdict is `unknown`.
class TooComplex : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct KeyHash {
  size_t operator()(const std::vector<int64_t>& key) const;
};

// Owns the nodes behind Terms and Formulas, and what is currently known about them. New terms are
// simplified by that knowledge, so each means what it was built to mean only while that holds.
class Algebra {
 public:
  Algebra() = default;
  Algebra(const Algebra&) = delete;
  Algebra& operator=(const Algebra&) = delete;
  ~Algebra() = default;

  // Ranges over all integers until something is learned about it.
  Term variable(std::string name);
  const std::vector<const Atom*>& variables() const { return variables_; }

  Knowledge& knowledge() { return knowledge_; }

  // These intern a node as it is given. The functions of term.h simplify first.
  Term make_sum(std::vector<Part> parts, int64_t offset = 0);
  const Atom& make_atom(Atom atom);
  Formula make_predicate(Predicate predicate);

 private:
  using Key = std::vector<int64_t>;

  const Sum* intern_sum(std::vector<Part> parts);
  void check_budget(int depth) const;

  std::deque<Atom> atoms_;
  std::deque<Sum> sums_;
  std::deque<Predicate> predicates_;
  std::vector<const Atom*> variables_;
  std::unordered_map<Key, const Atom*, KeyHash> atom_index_;
  std::unordered_map<Key, const Sum*, KeyHash> sum_index_;
  std::unordered_map<Key, const Predicate*, KeyHash> predicate_index_;
  Key key_;
  Knowledge knowledge_;
};

// What is known of the term's range.
Interval bounds(Term term);

// Numbers that identify a term or formula within its Algebra, for use in keys.
void append_key(std::vector<int64_t>& key, Term term);
int64_t key_of(Formula formula);

}  // namespace shardproof
