#pragma once

#include <functional>

#include "ir/module.h"

namespace shardproof {

// Keeps the returns, the ops that `must_stay`, and what those need. Branches, loops and batches
// lose the results that nothing uses.
void remove_dead_code(Function& function, const std::function<bool(const Op&)>& must_stay);

}  // namespace shardproof
