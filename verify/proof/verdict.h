#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sim/replay.h"

namespace shardproof::proof {

enum class Outcome : uint8_t { kProved, kRefuted, kUnknown };

// How a proof covered the ranks.
enum class Method : uint8_t { kListedRanks, kGeneralRank };

struct Counterexample {
  Sizes sizes;
  // What the simulator met at those sizes.
  sim::Finding finding;
  // Whether all smaller sizes were proved right: by their sum, then in order of declaration.
  bool is_smallest = false;
};

struct Verdict {
  Outcome outcome = Outcome::kUnknown;
  // Of a proof.
  Method method = Method::kListedRanks;
  std::optional<Counterexample> counterexample;
  // Why it is unknown, and where, if a line is to blame.
  std::string reason;
  Location location;
};

}  // namespace shardproof::proof
