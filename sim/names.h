#pragma once

#include "runtime/host_tensor.h"
#include "runtime/ranks.h"

// The runtime's vocabulary, which all of the simulator speaks.
namespace shardproof::sim {

using runtime::Cell;
using runtime::Combiner;
using runtime::Context;
using runtime::Device;
using runtime::HostTensor;
using runtime::Index;
using runtime::Kernel;
using runtime::KernelKind;
using runtime::Loader;
using runtime::Outcome;
using runtime::Site;
using runtime::Step;
using runtime::Tensor;

}  // namespace shardproof::sim
