#pragma once

#include "sim/names.h"

namespace shardproof::sim {

// Runs every rank of the plan on the context's Device. Throws FaultError for a fault in its
// ranges, communication or result shapes; InputError past a limit; and TimedOut.
Outcome execute(const Context& context, const Function& plan, const Loader& load);

}  // namespace shardproof::sim
