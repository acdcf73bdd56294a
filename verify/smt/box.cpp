#include "verify/smt/box.h"

#include <algorithm>

#include "ir/arith/checked.h"

namespace shardproof::smt {
namespace {

void tighten(Box& box, Formula formula) {
  const Predicate* predicate = formula.predicate();
  if (predicate == nullptr) return;
  if (predicate->kind == PredicateKind::kAll) {
    if (formula.negated()) return;
    for (const Formula operand : predicate->operands) tighten(box, operand);
    return;
  }
  const auto side = std::ranges::find(box, predicate->sum->lone_atom(), &Side::variable);
  if (side == box.end()) return;
  Interval allowed = Interval::point(predicate->bound);
  if (predicate->kind == PredicateKind::kAtLeast) {
    allowed = allowed + (formula.negated() ? Interval{.high = -1} : Interval{.low = 0});
  } else if (formula.negated()) {
    return;
  }
  side->range = intersect(side->range, allowed);
}

}  // namespace

Box box_of(const std::vector<Formula>& constraints) {
  Box box;
  for (const Atom* atom : atoms_of(constraints)) {
    if (atom->kind == AtomKind::kVariable) box.push_back({atom});
  }
  for (const Formula constraint : constraints) tighten(box, constraint);
  for (Side& side : box) {
    side.first = side.range.has_low() ? side.range.low : std::min<int64_t>(0, side.range.high);
  }
  return box;
}

Assignment first_point(const Box& box) {
  Assignment point;
  for (const Side& side : box) point.push_back({side.variable->variable, side.first});
  return point;
}

bool next_point(const Box& box, Assignment& point) {
  for (size_t i = box.size(); i-- > 0;) {
    if (point[i].value - box[i].first + 1 < box[i].width) {
      point[i].value = checked::add(point[i].value, 1);
      return true;
    }
    point[i].value = box[i].first;
  }
  return false;
}

}  // namespace shardproof::smt
