#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/deadline.h"
#include "launch/messages.h"

// What the driver knows of each process, and whom that makes it blame.
namespace shardproof::launch {

struct Sighting {
  // "rank 3"
  std::string name;
  Beat beat;
  Deadline::Clock::time_point heard_at = Deadline::Clock::now();
  // When its connection closed.
  std::optional<Deadline::Clock::time_point> lost_at;
  // To the latest order.
  std::optional<Reply> reply;
};

using RollCall = std::vector<Sighting>;

// One that has missed several beats while others went on, or null.
const Sighting* find_silent(const RollCall& roll);
Diagnostic fell_silent(const Sighting& process);

// Some process has been lost.
Diagnostic explain_loss(const RollCall& roll);
// Some process owes a reply, and no op has started for that long.
Diagnostic explain_hang(const RollCall& roll, double seconds);
Diagnostic explain_interruption(const RollCall& roll);

}  // namespace shardproof::launch
