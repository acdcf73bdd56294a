#include "verify/smt/box_search.h"

#include <algorithm>

#include "ir/arith/checked.h"
#include "ir/arith/interval.h"

namespace shardproof::smt {
namespace {

// A point costs about a thousandth of a call to Z3.
constexpr int64_t kPointsToExhaust = 1024;
constexpr int64_t kPointsToSample = 96;

struct Side {
  const Atom* variable = nullptr;
  Interval range;
  int64_t first = 0;
  int64_t width = 1;
};

void tighten(std::vector<Side>& box, Formula formula) {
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

// Widens the sides in turn while the budget lasts. Returns whether they then cover the box.
bool spread(std::vector<Side>& box, int64_t budget) {
  int64_t points = 1;
  for (Side& side : box) side.width = 1;
  for (bool grew = true; grew;) {
    grew = false;
    for (Side& side : box) {
      if (side.range.has_at_most(side.width)) continue;
      points = points / side.width * (side.width + 1);
      if (points > budget) return false;
      ++side.width;
      grew = true;
    }
  }
  return true;
}

// Moves to the next point, or returns false after the last.
bool next_point(const std::vector<Side>& box, Assignment& point) {
  for (size_t i = box.size(); i-- > 0;) {
    if (point[i].value - box[i].first + 1 < box[i].width) {
      point[i].value = checked::add(point[i].value, 1);
      return true;
    }
    point[i].value = box[i].first;
  }
  return false;
}

}  // namespace

Answer search_box(const std::vector<Formula>& constraints, Model& scratch) {
  std::vector<Side> box;
  for (const Atom* atom : atoms_of(constraints)) {
    if (atom->kind == AtomKind::kVariable) box.push_back({atom});
  }
  for (const Formula constraint : constraints) tighten(box, constraint);
  Assignment point;
  for (Side& side : box) {
    if (side.range.low > side.range.high) return {Status::kUnsat};
    side.first = side.range.has_low() ? side.range.low : std::min<int64_t>(0, side.range.high);
    point.push_back({side.variable->variable, side.first});
  }
  const auto satisfies = [&] {
    scratch.set(point);
    return std::ranges::all_of(constraints, [&](Formula each) { return scratch.holds(each); });
  };
  try {
    if (satisfies()) return {Status::kSat, point};
    const bool exhaustive = spread(box, kPointsToExhaust);
    if (!exhaustive) spread(box, kPointsToSample);
    while (next_point(box, point)) {
      if (satisfies()) return {Status::kSat, point};
    }
    return {exhaustive ? Status::kUnsat : Status::kUnknown};
  } catch (const checked::Overflow&) {
    return {};
  }
}

}  // namespace shardproof::smt
