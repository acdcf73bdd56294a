#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "sim/cpu_device.h"

namespace shardproof::sim {

// What `top_k` chose in one run of the baseline. Rounding can flip a near-tie, which would change a
// token's whole gradient, so another run takes the baseline's choice wherever it has the same
// scores up to rounding. Rows are matched by their scores, so a plan may hold them anywhere and in
// any order.
class Choices {
 public:
  struct Row {
    std::vector<double> scores;
    std::vector<int64_t> chosen;
  };
  // By the numbers of scores and of choices.
  using Rows = std::map<std::pair<size_t, size_t>, std::vector<Row>>;

  explicit Choices(Rows rows = {}) : rows_(std::move(rows)) {}

  const Rows& rows() const { return rows_; }
  // The hooks must not outlive this object.
  TopKHook recorder();
  // Once all is recorded. `epsilon` is that of the coarser of the two runs.
  TopKHook replayer(double epsilon);
  // For how many of the baseline's rows a replayer has changed the chosen set, since the last call.
  int64_t take_replayed() { return std::ssize(std::exchange(replayed_, {})); }

 private:
  Rows rows_;
  std::set<const Row*> replayed_;
};

}  // namespace shardproof::sim
