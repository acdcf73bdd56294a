#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace shardproof::launch {

// The command line of a backend's program, which only the Launcher writes:
//   PATIENCE check | PATIENCE direct ADDRESS [PROCESS PROCESSES] | PATIENCE relayed ADDRESS
struct RankArguments {
  enum class Mode : uint8_t {
    // Say why this machine cannot run the backend, if it cannot.
    kCheck,
    // Connect to the driver.
    kDirect,
    // Reach the driver through process 0 of an MPI job.
    kRelayed,
  };

  Mode mode = Mode::kCheck;
  double patience = 0;
  std::string address;
  // Unless MPI says these.
  int process = 0;
  int processes = 1;
};

// Returns the exit status, and prints what `body` throws.
int rank_main(int argc, char** argv, const std::function<void(const RankArguments&)>& body);

}  // namespace shardproof::launch
