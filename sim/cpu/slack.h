#pragma once

#include "sim/names.h"

namespace shardproof::sim::cpu {

// CpuTensor::slack for what the kernel has made.
double slack_of(const Kernel& kernel, const HostTensor& result);

}  // namespace shardproof::sim::cpu
