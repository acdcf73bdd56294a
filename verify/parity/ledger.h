#pragma once

#include <functional>
#include <map>
#include <string>

#include "verify/parity/names.h"
#include "verify/parity/verdict.h"

namespace shardproof::parity {

// Collects comparisons into a verdict.
class Ledger {
 public:
  void begin_step() { verdict_.steps.emplace_back(); }
  int64_t step() const { return std::ssize(verdict_.steps) - 1; }
  StepRecord& record() { return verdict_.steps.back(); }
  // Whether a difference here could still be the first, or stand beside it.
  bool is_open() const { return !verdict_.difference || verdict_.difference->step == step(); }

  // `tolerance` is absolute. `explain` adds the place, the rank and the pattern to a first
  // difference.
  void add(const std::string& tensor, Numbers actual, Numbers wanted,
           const std::vector<int64_t>& extents, double tolerance,
           const std::function<void(Difference&)>& explain);
  void pass_over(const std::string& annotation) { verdict_.not_paired.insert(annotation); }
  void give_up(const std::string& reason);
  Verdict finish();

 private:
  Verdict verdict_;
  std::map<std::string, size_t> rows_;
};

}  // namespace shardproof::parity
