#pragma once

#include <cstdint>

#include "sim/names.h"

namespace shardproof::sim {

// Runs a kCombine kernel on CpuTensors, and returns the result's slack. An integer divided by zero
// is made from `garbage`.
double combine_into(HostTensor& result, const Kernel& kernel, uint64_t garbage);

// The slack that rounding to `value` adds.
double rounding_slack(double value, DType dtype);

}  // namespace shardproof::sim
