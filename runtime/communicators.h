#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ir/groups.h"
#include "runtime/buffer_device.h"
#include "runtime/wire.h"

namespace shardproof::runtime {

// Ranks, in group order.
using Members = std::vector<int64_t>;
// Groups that share no rank, so that one split makes them all.
using SplitRound = std::vector<Members>;
using Communicators = std::map<Members, size_t>;

// Pairs of ranks between which a plan sends, the lower first.
using Contacts = std::set<std::pair<int64_t, int64_t>>;

// Collects the groups of a plan from a rehearsal, so that all ranks can make them in one order.
class GroupCollector {
 public:
  explicit GroupCollector(const Module& module) : table_(module) {}

  void observe(int64_t rank, const Call& call);
  std::vector<SplitRound> rounds() const;
  const Contacts& contacts() const { return contacts_; }

 private:
  GroupTable table_;
  std::set<Members> groups_;
  Contacts contacts_;
};

// Process i runs `ranks[i]`, and these ascend.
int process_of(const std::vector<int64_t>& ranks, int64_t rank);

// Every process of the job calls this, with no rank if the plan leaves it idle.
Communicators make_communicators(Wire& wire, const std::vector<SplitRound>& rounds,
                                 std::optional<int64_t> rank);

// NCCL connects two ranks at their first message, and fails if they have grouped that differently.
// So each rank greets all its peers in one group. `ranks` is as for `process_of`.
void make_contacts(Wire& wire, BufferDevice& device, const Contacts& contacts,
                   const std::vector<int64_t>& ranks, int64_t rank);

}  // namespace shardproof::runtime
