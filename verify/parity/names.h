#pragma once

#include <vector>

#include "sim/choices.h"
#include "sim/distance.h"

// The simulator's vocabulary, which all of parity speaks. Tensors are the CPU's.
namespace shardproof::parity {

using runtime::HostTensor;
using runtime::Tensor;
using sim::all_finite;
using sim::Choices;
using sim::discount;
using sim::Distance;
using sim::distance;
using sim::epsilon_of;
using sim::magnitude;
using sim::Numbers;

using Tensors = std::vector<Tensor>;

inline std::vector<double> numbers_of(const Tensor& tensor) {
  return runtime::as_doubles(sim::host_of(tensor));
}

}  // namespace shardproof::parity
