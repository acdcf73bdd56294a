#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "launch/plan_source.h"
#include "runtime/communicators.h"
#include "sim/audit.h"
#include "sim/choices.h"
#include "sim/replay.h"

// What the driver and the ranks' processes tell each other. Tensors are the CPU's, or null.
namespace shardproof::launch {

using runtime::Tensor;

// Gets a process ready for a plan.
struct Open {
  PlanSource source;
  Sizes sizes;
  size_t fingerprint = 0;
  // Those that this process runs.
  std::vector<int64_t> ranks;
  std::vector<runtime::SplitRound> rounds;
  runtime::Contacts contacts;
  // From the Hello of process 0.
  std::string token;
};

struct Run {
  // By rank.
  std::map<int64_t, std::vector<Tensor>> arguments;
  sim::Choices::Rows choices;
  double epsilon = 0;
  bool watches = false;
  bool records = false;
};

// A run in which each rank makes its own arguments and keeps its results.
struct RunApart {
  sim::InputRecipe recipe;
  std::vector<std::string> input_flags;
  // Empty to write nothing.
  std::string output_folder;
};

struct Stop {};

using Order = std::variant<Open, Run, RunApart, Stop>;

// A process's first reply, which answers no order.
struct Hello {
  std::string machine;
  // Both are empty on a CPU.
  std::string gpu_name;
  std::string gpu_id;
  // What the other processes need to join this one.
  std::string token;
};

struct Watched {
  int64_t rank = 0;
  // The result of the annotation.
  ValueId value = 0;
  Tensor tensor;
};

struct Done {
  runtime::Outcome outcome;
  std::vector<Watched> watched;
  sim::Exchanges exchanges;
  double seconds = 0;
};

struct Failed {
  // Empty unless the plan is at fault.
  std::optional<FaultKind> kind;
  Location location;
  std::string message;
  std::optional<int64_t> rank;
};

// Comes unasked, from a thread of its own.
struct Beat {
  static constexpr std::chrono::milliseconds kInterval{100};

  // The latest op to start, and how many have.
  Location location;
  uint64_t ops = 0;
  bool is_communicating = false;
};

using Reply = std::variant<Hello, Done, Failed, Beat>;

std::string encode(const Order& order);
std::string encode(const Reply& reply);
Order decode_order(std::string bytes);
Reply decode_reply(std::string bytes);

}  // namespace shardproof::launch
