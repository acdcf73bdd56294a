#pragma once

#include <vector>

#include "sim/names.h"

namespace shardproof::sim {

// Each member's result of a collective, given each member's operand, both in group order.
// It takes a number of kernels that is linear in the size of the group.
std::vector<Tensor> collective_results(Device& device, const Call& call,
                                       std::vector<Tensor> operands);

}  // namespace shardproof::sim
