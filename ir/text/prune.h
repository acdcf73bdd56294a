#pragma once

#include "ir/module.h"

namespace shardproof::text {

// Removes the results of branches, loops and batches that nothing uses, with their yields and
// carried values, and the kAbsent ops that then stand for nothing.
void prune_unused_yields(Function& function);

}  // namespace shardproof::text
