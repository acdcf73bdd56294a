#pragma once

#include <cstdint>
#include <vector>

#include "ir/arith/interval.h"
#include "verify/smt/model.h"

namespace shardproof::smt {

struct Side {
  const Atom* variable = nullptr;
  // Holds every solution.
  Interval range;
  // The values to try are `first` and those after it, `width` in all.
  int64_t first = 0;
  int64_t width = 1;
};

using Box = std::vector<Side>;

// A side for each variable of the constraints, from their plain bounds on it.
Box box_of(const std::vector<Formula>& constraints);

Assignment first_point(const Box& box);
// Returns false after the last.
bool next_point(const Box& box, Assignment& point);

}  // namespace shardproof::smt
