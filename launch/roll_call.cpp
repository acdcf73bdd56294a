#include "launch/roll_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace shardproof::launch {
namespace {

std::string place_of(const Sighting& process) {
  const int line = process.beat.location.line;
  return line > 0 ? fmt::format("at line {}", line) : "before its first op";
}

// "; at line 7: rank 0, rank 2; at line 9: rank 3"
std::string places_of_others(const RollCall& roll, const Sighting& blamed) {
  constexpr size_t kShown = 4;
  std::map<int, std::vector<std::string>> by_line;
  for (const Sighting& process : roll) {
    if (&process != &blamed && process.beat.location.line > 0)
      by_line[process.beat.location.line].push_back(process.name);
  }
  std::vector<std::string> places;
  for (auto& [line, names] : by_line) {
    if (names.size() > kShown) {
      names[kShown - 1] = fmt::format("{} more", names.size() - kShown + 1);
      names.resize(kShown);
    }
    places.push_back(fmt::format("; at line {}: {}", line, fmt::join(names, ", ")));
  }
  places.resize(std::min(places.size(), kShown));
  return fmt::format("{}", fmt::join(places, ""));
}

}  // namespace

const Sighting* find_silent(const RollCall& roll) {
  const auto [oldest, newest] = std::ranges::minmax_element(roll, {}, &Sighting::heard_at);
  return newest->heard_at - oldest->heard_at > 5 * Beat::kInterval ? &*oldest : nullptr;
}

Diagnostic fell_silent(const Sighting& process) {
  return {process.beat.location,
          fmt::format("{} fell silent, last seen {}", process.name, place_of(process))};
}

Diagnostic explain_loss(const RollCall& roll) {
  // Under mpirun one connection carries every process, and closes a while after the first death.
  if (const Sighting* silent = find_silent(roll);
      silent != nullptr && std::ranges::all_of(roll, [](const Sighting& process) {
        return process.lost_at.has_value();
      })) {
    return fell_silent(*silent);
  }
  const Sighting& first = *std::ranges::min_element(roll, {}, [](const Sighting& process) {
    return process.lost_at.value_or(Deadline::Clock::time_point::max());
  });
  return {first.beat.location,
          fmt::format("{} died, last seen {}; it crashed or was killed, perhaps for lack of memory",
                      first.name, place_of(first))};
}

Diagnostic explain_hang(const RollCall& roll, double seconds) {
  const Sighting* blamed = find_silent(roll);
  std::string what = blamed != nullptr ? fell_silent(*blamed).message : "";
  if (blamed == nullptr) {
    // One that computes keeps the others waiting.
    blamed = &*std::ranges::min_element(roll, {}, [](const Sighting& process) {
      return std::pair(process.reply.has_value(), process.beat.is_communicating);
    });
    what = fmt::format("{} is stuck {}", blamed->name, place_of(*blamed));
  }
  return {blamed->beat.location, fmt::format("{}, and no rank has moved for {:g} s (--timeout){}",
                                             what, seconds, places_of_others(roll, *blamed))};
}

Diagnostic explain_interruption(const RollCall& roll) {
  if (const Sighting* silent = find_silent(roll)) return fell_silent(*silent);
  return {roll[0].beat.location, fmt::format("interrupted, with {} {}{}", roll[0].name,
                                             place_of(roll[0]), places_of_others(roll, roll[0]))};
}

}  // namespace shardproof::launch
