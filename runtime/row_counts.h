#pragma once

#include <cstdint>
#include <vector>

#include "runtime/device.h"
#include "runtime/host_tensor.h"

// Turns counts from a program's data into stretches of rows, or into a FaultError where they do not
// fit the kernel's tensors.
namespace shardproof::runtime {

struct RowStretch {
  int64_t first = 0;
  int64_t count = 0;
};

// For kGrouped: each group's rows in the first operand.
std::vector<RowStretch> rows_by_group(const Kernel& kernel, const HostTensor& counts);
// For kReceive: the rows that arrive, in each sender's operand.
std::vector<RowStretch> rows_by_sender(const Kernel& kernel, const HostTensor& own_counts,
                                       const HostTensor& first_members_counts);

}  // namespace shardproof::runtime
