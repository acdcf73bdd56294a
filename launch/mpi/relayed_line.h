#pragma once

#include "launch/mpi/world.h"

namespace shardproof::launch {

// The driver is on the machine of process 0, which connects to `address` and passes the others'
// messages on over MPI.
std::unique_ptr<Line> relayed_line(const MpiWorld& world, const std::string& address);

}  // namespace shardproof::launch
