#pragma once

#include "ir/module.h"

namespace shardproof::passes {

// Removes the local ops, branches and loops whose results nothing uses. Communication stays.
void remove_dead_code(Function& function);

}  // namespace shardproof::passes
