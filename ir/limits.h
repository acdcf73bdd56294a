#pragma once

#include <cstddef>
#include <cstdint>

// Input past these limits is refused with an InputError. docs/limits.md lists them for users.
namespace shardproof::limits {

inline constexpr size_t kFileBytes = size_t{16} << 20;
// Of blocks, brackets and operators, so that recursion over a program cannot exhaust the stack.
inline constexpr int kNesting = 200;
// Of all the meshes in a file together.
inline constexpr int64_t kRanks = int64_t{1} << 20;
inline constexpr size_t kTensorDims = 32;
inline constexpr size_t kMeshAxes = 32;
// Of a decimal, with its exponent written out as zeros. Every finite f64 fits exactly.
inline constexpr int kNumberDigits = 2000;
// A name counts once for each block that it leaves, so nesting multiplies them.
inline constexpr int64_t kMergedNames = 1'000'000;
// Of one function, with its calls and gradients written out.
inline constexpr int64_t kExpandedOps = 500'000;
inline constexpr int64_t kCalledStatements = 100'000;
inline constexpr size_t kImportedFiles = 256;
// Loop iterations on one rank.
inline constexpr int64_t kLoopSteps = 100'000;
// Live tensor data on all simulated ranks together.
inline constexpr int64_t kSimulatedBytes = int64_t{4} << 30;
inline constexpr int64_t kTrainingSteps = 100'000;
inline constexpr size_t kErrorsPerFile = 10;

}  // namespace shardproof::limits
