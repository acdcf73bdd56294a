#pragma once

#include <string>

#include "ir/module.h"

namespace shardproof::testing {

// The file with the plan of its first func added last, printed and parsed again.
Module partitioned(const std::string& text);

// The names of the plan's collectives, sends and receives in order, as in "all_gather send recv".
std::string communication_of(const Function& plan);

// The communication of the partitioned func, or why its plan is not proved.
std::string proved_communication(const std::string& text);

}  // namespace shardproof::testing
