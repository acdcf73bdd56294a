#pragma once

#include <memory>

#include "cuda_backend/device/gemm.h"

struct cublasContext;
struct CUstream_st;

namespace shardproof::cuda {

// A cuBLAS handle on the current GPU. The library is half a gigabyte, so it is not linked, but
// loaded when the first handle is made: commands that need no GPU start without it.
class Cublas {
 public:
  explicit Cublas(CUstream_st* stream);

  void multiply(const Gemm& gemm);

  // Throws GpuError if the library or one of its functions is missing. It needs no GPU.
  static void load();

 private:
  struct Destroy {
    void operator()(cublasContext* handle) const;
  };

  std::unique_ptr<cublasContext, Destroy> handle_;
};

}  // namespace shardproof::cuda
