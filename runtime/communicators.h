#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ir/groups.h"
#include "runtime/wire.h"

namespace shardproof::runtime {

// Ranks, in group order.
using Members = std::vector<int64_t>;
// Groups that share no rank, so that one split makes them all.
using SplitRound = std::vector<Members>;
using Communicators = std::map<Members, size_t>;

// Collects the groups of a plan from a rehearsal, so that all ranks can make them in one order.
class GroupCollector {
 public:
  explicit GroupCollector(const Module& module) : table_(module) {}

  void observe(int64_t rank, const Call& call);
  std::vector<SplitRound> rounds() const;

 private:
  GroupTable table_;
  std::set<Members> groups_;
};

// Every process of the job calls this, with no rank if the plan leaves it idle.
Communicators make_communicators(Wire& wire, const std::vector<SplitRound>& rounds,
                                 std::optional<int64_t> rank);

}  // namespace shardproof::runtime
