#pragma once

#include "ir/module.h"

namespace shardproof {

// The plan that `func`, one of the module's functions, becomes. It has the func's signature and a
// name that the module does not use, `implements` the func, and carries its source locations.
// It is a proposal: check it. Throws InputError for a func that it cannot partition.
Function partition(const Module& module, const Function& func);

}  // namespace shardproof
