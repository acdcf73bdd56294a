#pragma once

#include <cstdint>

#include "sim/names.h"

// The CPU's kernels. Each fills a result that is not empty and holds zeros, or makes its own.
namespace shardproof::sim::cpu {

// Floats are computed in double and rounded once, which for one step is correct rounding. A fold
// rounds after every step, as a ring does. `garbage` seeds the result of an integer division by
// zero.
void combine(const Kernel& kernel, HostTensor& result, uint64_t garbage);
void apply(const Kernel& kernel, HostTensor& result);

HostTensor expand(const Kernel& kernel);
// Accumulates in double, or in 64 bits.
void reduce(const Kernel& kernel, HostTensor& result);
// bf16 and f16 accumulate in f32, as tensor cores do.
HostTensor einsum(const Kernel& kernel);
void gather(const Kernel& kernel, HostTensor& result);
void scatter(const Kernel& kernel, HostTensor& result);

// Of equal values the first wins, and NaN counts as the largest.
void order(const Kernel& kernel, HostTensor& result);
// These two read counts from the data, and throw FaultError where those do not fit.
void grouped(const Kernel& kernel, HostTensor& result);
void receive_rows(const Kernel& kernel, HostTensor& result);

}  // namespace shardproof::sim::cpu
