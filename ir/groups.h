#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "ir/module.h"
#include "ir/ops/call.h"

namespace shardproof {

struct RankList {
  // In group order.
  std::vector<int64_t> ranks;
  // Shared by all orders of one set of ranks. Calls meet when they have the same one.
  size_t communicator = 0;
};

// Spells out groups as ranks, once for all members. Equal lists have the same address.
class GroupTable {
 public:
  explicit GroupTable(const Module& module) : module_(module) {}

  const RankList& members(const Group& group, int64_t caller);

 private:
  const RankList& intern(const std::vector<int64_t>& ranks);

  const Module& module_;
  std::map<std::vector<int64_t>, RankList> lists_;
  std::map<std::vector<int64_t>, size_t> communicators_;
  std::map<std::tuple<size_t, int64_t, std::vector<size_t>>, const RankList*> by_first_member_;
};

}  // namespace shardproof
