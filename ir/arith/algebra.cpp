#include "ir/arith/algebra.h"

#include <algorithm>
#include <numeric>

#include "ir/arith/checked.h"

namespace shardproof {
namespace {

// Nodes are walked by recursion, and never freed before their Algebra.
constexpr int kMaxDepth = 1000;
constexpr size_t kMaxNodes = 4'000'000;

int depth_of(Term term) { return term.is_number() ? 0 : term.sum()->depth; }
int depth_of(Formula formula) {
  return formula.predicate() == nullptr ? 0 : formula.predicate()->depth;
}

}  // namespace

size_t KeyHash::operator()(const std::vector<int64_t>& key) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(int64_t)});
}

Term Algebra::variable(std::string name) {
  const Atom& atom = make_atom({.name = std::move(name), .variable = variables_.size()});
  variables_.push_back(&atom);
  return atom.term();
}

Term Algebra::make_sum(std::vector<Part> parts, int64_t offset) {
  std::ranges::sort(parts, {}, [](const Part& part) { return part.atom->id; });
  size_t kept = 0;
  for (const Part& part : parts) {
    if (kept > 0 && parts[kept - 1].atom == part.atom) {
      parts[kept - 1].coefficient = checked::add(parts[kept - 1].coefficient, part.coefficient);
    } else {
      parts[kept++] = part;
    }
  }
  parts.resize(kept);
  std::erase_if(parts, [](const Part& part) { return part.coefficient == 0; });
  if (parts.empty()) return offset;
  return {intern_sum(std::move(parts)), offset};
}

const Sum* Algebra::intern_sum(std::vector<Part> parts) {
  key_.clear();
  for (const Part& part : parts) {
    key_.push_back(static_cast<int64_t>(part.atom->id));
    key_.push_back(part.coefficient);
  }
  if (const auto found = sum_index_.find(key_); found != sum_index_.end()) return found->second;

  Sum made{.parts = std::move(parts), .scale = 0, .algebra = this, .id = sums_.size()};
  for (const Part& part : made.parts) {
    // Its negation must exist too.
    if (part.coefficient == INT64_MIN) throw checked::Overflow();
    made.scale = std::gcd(made.scale, part.coefficient);
    made.variables |= part.atom->variables;
    made.depth = std::max(made.depth, part.atom->depth);
  }
  if (made.parts[0].coefficient < 0) made.scale = -made.scale;
  check_budget(made.depth);
  Sum& sum = sums_.emplace_back(std::move(made));
  sum_index_.emplace(key_, &sum);
  sum.primitive = &sum;
  if (sum.scale != 1) {
    std::vector<Part> reduced = sum.parts;
    for (Part& part : reduced) part.coefficient /= sum.scale;
    sum.primitive = intern_sum(std::move(reduced));
  }
  return &sum;
}

const Atom& Algebra::make_atom(Atom atom) {
  key_ = {static_cast<int64_t>(atom.kind), static_cast<int64_t>(atom.variable),
          key_of(atom.condition)};
  append_key(key_, atom.left);
  append_key(key_, atom.right);
  for (const Atom* factor : atom.factors) key_.push_back(static_cast<int64_t>(factor->id));
  if (const auto found = atom_index_.find(key_); found != atom_index_.end()) return *found->second;

  atom.id = atoms_.size();
  atom.variables =
      variables_of(atom.left) | variables_of(atom.right) | variables_of(atom.condition);
  atom.depth = 1 + std::max({depth_of(atom.left), depth_of(atom.right), depth_of(atom.condition)});
  if (atom.kind == AtomKind::kVariable) atom.variables = VariableMask{1} << (atom.variable % 64);
  for (const Atom* factor : atom.factors) {
    atom.variables |= factor->variables;
    atom.depth = std::max(atom.depth, factor->depth + static_cast<int>(atom.factors.size()));
  }
  check_budget(atom.depth + 1);
  Atom& stored = atoms_.emplace_back(std::move(atom));
  atom_index_.emplace(key_, &stored);
  stored.alone = intern_sum({{&stored, 1}});
  return stored;
}

Formula Algebra::make_predicate(Predicate predicate) {
  key_ = {static_cast<int64_t>(predicate.kind)};
  append_key(key_, Term(predicate.sum, predicate.bound));
  for (const Formula operand : predicate.operands) key_.push_back(key_of(operand));
  if (const auto found = predicate_index_.find(key_); found != predicate_index_.end()) {
    return {found->second, false};
  }

  predicate.algebra = this;
  predicate.id = predicates_.size();
  predicate.variables = variables_of(Term(predicate.sum, 0));
  predicate.depth = depth_of(Term(predicate.sum, 0));
  for (const Formula operand : predicate.operands) {
    predicate.variables |= variables_of(operand);
    predicate.depth = std::max(predicate.depth, depth_of(operand) + 1);
  }
  check_budget(predicate.depth);
  const Predicate& stored = predicates_.emplace_back(std::move(predicate));
  predicate_index_.emplace(key_, &stored);
  return {&stored, false};
}

void Algebra::check_budget(int depth) const {
  if (depth > kMaxDepth) throw TooComplex("an integer expression grew too deep");
  if (sums_.size() + predicates_.size() > kMaxNodes) {
    throw TooComplex("the proof needs too many integer expressions");
  }
}

Interval bounds(Term term) {
  if (term.is_number()) return Interval::point(term.number());
  return term.sum()->algebra->knowledge().bounds(*term.sum()) + Interval::point(term.offset());
}

void append_key(std::vector<int64_t>& key, Term term) {
  key.push_back(term.is_number() ? -1 : static_cast<int64_t>(term.sum()->id));
  key.push_back(term.offset());
}

int64_t key_of(Formula formula) {
  const int64_t id =
      formula.predicate() == nullptr ? -1 : static_cast<int64_t>(formula.predicate()->id);
  return 2 * id + (formula.negated() ? 1 : 0);
}

}  // namespace shardproof
