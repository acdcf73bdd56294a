#include "ir/groups.h"

#include <algorithm>

namespace shardproof {

const RankList& GroupTable::members(const Group& group, int64_t caller) {
  if (group.over == nullptr) return intern(group.listed);
  const Mesh& mesh = module_.meshes[group.over->mesh];
  const std::vector<size_t>& axes = group.over->axes;
  const int64_t first = mesh.moved_to(mesh.position_of_member(caller), axes, 0).number();
  const RankList*& list = by_first_member_[{group.over->mesh, first, axes}];
  if (list == nullptr) {
    std::vector<int64_t> ranks(group.size);
    for (int64_t i = 0; i < group.size; ++i) {
      ranks[i] = mesh.ranks()[mesh.moved_to(first, axes, i).number()];
    }
    list = &intern(ranks);
  }
  return *list;
}

const RankList& GroupTable::intern(const std::vector<int64_t>& ranks) {
  const auto [entry, is_new] = lists_.try_emplace(ranks);
  if (is_new) {
    std::vector<int64_t> sorted = ranks;
    std::ranges::sort(sorted);
    const size_t next = communicators_.size();
    entry->second = {ranks, communicators_.try_emplace(std::move(sorted), next).first->second};
  }
  return entry->second;
}

}  // namespace shardproof
