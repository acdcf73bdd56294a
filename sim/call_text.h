#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/ops/call.h"

namespace shardproof::sim {

// The op's name with its options as numbers, all but its group: "slice(dim=0, start=2, stop=4)".
std::string call_text(const Call& call);

// "[0, 1, 2]", with the middle of a long list left out.
std::string list_text(const std::vector<int64_t>& numbers);

}  // namespace shardproof::sim
