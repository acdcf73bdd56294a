#pragma once

#include "ir/module.h"

namespace shardproof::passes {

// Unrolls each loop of a partitioned plan that has a "schedule", and orders the stages' forward and
// backward work as that schedule does. All ranks follow one order that respects every dependency,
// so no send can wait for ever. Throws InputError.
void schedule_pipelines(const Module& module, Function& plan);

}  // namespace shardproof::passes
