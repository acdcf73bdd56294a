#include "runtime/communicators.h"

#include <algorithm>

namespace shardproof::runtime {

void GroupCollector::observe(int64_t rank, const Call& call) {
  const OpKind kind = call.op->kind;
  // The other collectives are sends and receives.
  const bool needs_communicator = kind == OpKind::kAllGather || kind == OpKind::kAllReduce ||
                                  kind == OpKind::kReduceScatter || kind == OpKind::kBroadcast;
  if (needs_communicator && call.group.size > 1)
    groups_.insert(table_.members(call.group, rank).ranks);
  for (const Term& destination : call.destinations) {
    const int64_t peer = destination.number();
    if (peer != rank) contacts_.emplace(std::min(rank, peer), std::max(rank, peer));
  }
}

std::vector<SplitRound> GroupCollector::rounds() const {
  std::vector<SplitRound> rounds;
  std::vector<std::set<int64_t>> taken;
  for (const Members& group : groups_) {
    const auto has_room = [&](const std::set<int64_t>& ranks) {
      return std::ranges::none_of(group, [&](int64_t rank) { return ranks.contains(rank); });
    };
    const size_t round = std::ranges::find_if(taken, has_room) - taken.begin();
    if (round == rounds.size()) {
      rounds.emplace_back();
      taken.emplace_back();
    }
    rounds[round].push_back(group);
    taken[round].insert(group.begin(), group.end());
  }
  return rounds;
}

int process_of(const std::vector<int64_t>& ranks, int64_t rank) {
  return static_cast<int>(std::ranges::lower_bound(ranks, rank) - ranks.begin());
}

Communicators make_communicators(Wire& wire, const std::vector<SplitRound>& rounds,
                                 std::optional<int64_t> rank) {
  wire.free_communicators();
  Communicators made;
  for (const SplitRound& round : rounds) {
    std::optional<Wire::Membership> membership;
    for (int group = 0; rank && group < std::ssize(round); ++group) {
      const auto own = std::ranges::find(round[group], *rank);
      if (own != round[group].end())
        membership = {group, static_cast<int>(own - round[group].begin())};
    }
    if (const std::optional<size_t> communicator = wire.split(membership))
      made[round[membership->group]] = *communicator;
  }
  return made;
}

void make_contacts(Wire& wire, BufferDevice& device, const Contacts& contacts,
                   const std::vector<int64_t>& ranks, int64_t rank) {
  std::vector<Tensor> buffers;
  const auto parcel_for = [&](int64_t peer) {
    const Tensor& buffer = buffers.emplace_back(device.upload(HostTensor(DType::kI32, {1})));
    return Parcel{process_of(ranks, peer), {device.address(buffer), 1, DType::kI32}};
  };
  std::vector<Parcel> sends;
  std::vector<Parcel> receives;
  for (const auto& [lower, higher] : contacts) {
    if (lower != rank && higher != rank) continue;
    sends.push_back(parcel_for(lower + higher - rank));
    receives.push_back(parcel_for(lower + higher - rank));
  }
  wire.exchange(sends, receives);
}

}  // namespace shardproof::runtime
