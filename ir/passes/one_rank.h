#pragma once

#include <cstdint>

#include "ir/module.h"

namespace shardproof {

// What `rank` runs of the plan: its coordinates become numbers, and the branches that it never
// takes are gone. The result is for reading, and makes no claim for any other rank.
Function as_seen_by(const Module& module, Function plan, int64_t rank);

}  // namespace shardproof
