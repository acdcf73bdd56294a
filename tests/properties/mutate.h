#pragma once

#include <random>

#include "ir/module.h"

namespace shardproof::testing {

// Makes one edit of the kind that people make by mistake: on every rank, on one rank, or from some
// size on. Returns false, with the plan unchanged, if the edit it drew has nothing to apply to.
bool mutate(const Module& module, Function& plan, std::mt19937_64& random);

}  // namespace shardproof::testing
