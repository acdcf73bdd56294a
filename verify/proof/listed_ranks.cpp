// The world of one run for each rank. Peers and groups are numbers, so the steps can be scheduled
// as the simulator would, and a stall is a deadlock.
//
// Guarded steps are scheduled as if every guard held, and partners must have equivalent guards.
// Dropping whole meetings from a schedule leaves a schedule, so that covers all guard values.
#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <unordered_map>

#include "ir/groups.h"
#include "verify/proof/world.h"

namespace shardproof::proof {
namespace {

// About 1 GB.
constexpr size_t kMostTensors = 2'000'000;

class ListedRanks : public World {
 public:
  ListedRanks(Inquiry& inquiry, RunOptions options)
      : inquiry_(inquiry),
        groups_(inquiry.module()),
        ranks_(ranks_of(inquiry.module(), inquiry.function())),
        players_(ranks_.size()) {
    run_all(options);
    schedule();
  }

  bool lists_ranks() const override { return true; }

  void for_positions(size_t mesh, const std::vector<size_t>& zeroed,
                     const std::function<void(Term)>& body) override {
    const Mesh& grid = inquiry_.module().meshes[mesh];
    for (int64_t position = 0; position < grid.size(); ++position) {
      if (grid.index_along(position, zeroed) == Term(0)) inquiry_.explore([&] { body(position); });
    }
  }

  const RankRun& run_of(Actor actor) override {
    return *player(inquiry_.module().meshes[actor.mesh].rank_at(actor.position).number()).run;
  }

  const Tensor& member(const Tensor& collective, Term index) override {
    return *meeting_of_.at(&collective)->at(inquiry_.paths().pick(index));
  }

  const Tensor& sent_for(const Tensor& received) override { return *sent_for_.at(&received); }

 private:
  struct Player {
    std::unique_ptr<RankRun> run;
    size_t next_step = 0;
    // Meetings that the current step still waits for.
    size_t open = 0;
  };

  struct Gathering {
    const RankList* members = nullptr;
    const Step* first = nullptr;
    std::vector<const Tensor*> calls;
    size_t arrived = 0;
  };

  struct Channel {
    std::list<const Transfer*> sends;
    std::list<const Transfer*> receives;
  };

  Player& player(int64_t rank) {
    return players_.at(std::ranges::lower_bound(ranks_, rank) - ranks_.begin());
  }

  void run_all(RunOptions options) {
    size_t tensors = 0;
    for (const size_t mesh : meshes_of(inquiry_.module(), inquiry_.function())) {
      const Mesh& grid = inquiry_.module().meshes[mesh];
      for (int64_t position = 0; position < grid.size(); ++position) {
        std::unique_ptr<RankRun>& run = player(grid.ranks()[position]).run;
        if (run) continue;
        run = run_plan(inquiry_, {mesh, position}, options);
        tensors += run->tensors.size();
        if (tensors > kMostTensors) throw TooComplex("the ranks together run too many ops");
      }
    }
  }

  void schedule() {
    ready_.assign(ranks_.begin(), ranks_.end());
    for (; !ready_.empty(); ready_.pop_front()) {
      inquiry_.deadline().check();
      const int64_t rank = ready_.front();
      Player& self = player(rank);
      if (self.next_step == self.run->steps.size()) continue;
      const Step& step = self.run->steps[self.next_step];
      self.open = step.collective != nullptr ? 1 : step.sends.size() + step.receives.size();
      if (step.collective != nullptr) join(rank, step);
      for (const Transfer& send : step.sends) post(rank, send, true);
      for (const Transfer& receive : step.receives) post(rank, receive, false);
    }
    for (const Player& each : players_) {
      if (each.open == 0) continue;
      inquiry_.fail(true, each.run->steps[each.next_step].location, "a rank waits for ever");
    }
  }

  void release(int64_t rank) {
    Player& self = player(rank);
    if (--self.open > 0) return;
    ++self.next_step;
    ready_.push_back(rank);
  }

  void require_meeting(Formula guard, Formula other_guard, Formula agree, Location location) {
    inquiry_.require(implies(guard, other_guard) & implies(other_guard, guard), location,
                     "a rank waits for ever");
    inquiry_.require(implies(guard, agree), location, "ranks meet and disagree");
  }

  void join(int64_t rank, const Step& step) {
    const Tensor& call = *step.collective;
    const RankList& members = groups_.members(call.call.group, rank);
    Gathering& gathering = gatherings_[members.communicator];
    if (gathering.arrived++ == 0) {
      gathering.members = &members;
      gathering.first = &step;
      gathering.calls.resize(members.ranks.size());
    }
    const Formula agree = Formula(gathering.members == &members) &
                          collectives_agree(call, *gathering.first->collective);
    require_meeting(step.guard, gathering.first->guard, agree, step.location);
    // A guard that cannot hold excuses a disagreement, but then the calls cannot be lined up.
    if (agree.is_false()) inquiry_.abandon(step.location, "ranks disagree under a guard");
    gathering.calls[call.call.group.own_index.number()] = &call;
    if (gathering.arrived < members.ranks.size()) return;

    const std::vector<const Tensor*>& meeting = meetings_.emplace_back(std::move(gathering.calls));
    gatherings_.erase(members.communicator);
    for (const Tensor* each : meeting) meeting_of_[each] = &meeting;
    for (const int64_t each : members.ranks) release(each);
  }

  void post(int64_t rank, const Transfer& transfer, bool is_send) {
    const int64_t peer = inquiry_.pick(transfer.peer, transfer.location);
    Channel& channel = channels_[is_send ? std::pair(rank, peer) : std::pair(peer, rank)];
    (is_send ? channel.sends : channel.receives).push_back(&transfer);
    if (channel.sends.empty() || channel.receives.empty()) return;
    const Transfer& send = *channel.sends.front();
    const Transfer& receive = *channel.receives.front();
    channel.sends.pop_front();
    channel.receives.pop_front();
    require_meeting(send.guard, receive.guard, types_agree(*send.tensor, *receive.tensor),
                    transfer.location);
    sent_for_[receive.tensor] = send.tensor;
    release(rank);
    release(peer);
  }

  Inquiry& inquiry_;
  GroupTable groups_;
  std::vector<int64_t> ranks_;
  std::vector<Player> players_;
  std::deque<int64_t> ready_;
  std::unordered_map<size_t, Gathering> gatherings_;
  std::map<std::pair<int64_t, int64_t>, Channel> channels_;
  std::deque<std::vector<const Tensor*>> meetings_;
  std::unordered_map<const Tensor*, const std::vector<const Tensor*>*> meeting_of_;
  std::unordered_map<const Tensor*, const Tensor*> sent_for_;
};

}  // namespace

std::unique_ptr<World> list_ranks(Inquiry& inquiry, RunOptions options) {
  return std::make_unique<ListedRanks>(inquiry, options);
}

}  // namespace shardproof::proof
