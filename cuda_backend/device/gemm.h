#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/dtype.h"

namespace shardproof::cuda {

// C[m, n] = A[m, k] B[k, n], `batch` times, as BLAS has it: column-major. No size is zero. Each
// operand's matrices follow one another without a gap, and 16-bit floats are summed in f32.
struct Gemm {
  struct Operand {
    const std::byte* data;
    bool is_transposed;
  };

  int64_t leading_a() const { return a.is_transposed ? k : m; }
  int64_t leading_b() const { return b.is_transposed ? n : k; }

  DType dtype;
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
  Operand a;
  Operand b;
  std::byte* c;
};

}  // namespace shardproof::cuda
