#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "ir/arith/algebra.h"
#include "ir/deadline.h"
#include "verify/smt/answer.h"

namespace shardproof::smt {

class Z3Backend;

// Decides conjunctions of one Algebra's formulas, over the unbounded integers. An answer depends
// on the constraints alone, and not on what the Algebra knows, so answers are remembered.
class Solver {
 public:
  explicit Solver(const Deadline& deadline);
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  // Throws TimedOut.
  Answer solve(const std::vector<Formula>& constraints);

  // Scales the work that one question may take before the answer is kUnknown.
  void set_effort(unsigned effort) { effort_ = effort; }
  int64_t z3_queries() const { return z3_queries_; }

 private:
  Deadline deadline_;
  unsigned effort_ = 1;
  int64_t z3_queries_ = 0;
  Model scratch_;
  std::unordered_map<std::vector<int64_t>, Answer, KeyHash> answers_;
  std::unique_ptr<Z3Backend> z3_;
};

}  // namespace shardproof::smt
