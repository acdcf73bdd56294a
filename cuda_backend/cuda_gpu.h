#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <memory>
#include <string>

#include "cuda_backend/cublas.h"
#include "cuda_backend/device/gpu.h"

namespace shardproof::cuda {

// The real thing: one stream, a memory pool and cuBLAS.
class CudaGpu final : public Gpu {
 public:
  CudaGpu(int ordinal, std::chrono::milliseconds patience);
  ~CudaGpu() override;

  const std::string& name() const { return name_; }
  cudaStream_t stream() const { return stream_.get(); }
  void synchronize();
  bool is_idle();
  void copy_within(std::byte* to, const std::byte* from, size_t bytes);

  std::byte* allocate(size_t bytes) override;
  void release(std::byte* buffer) noexcept override;
  void copy_from_host(std::byte* to, const std::byte* from, size_t bytes) override;
  void copy_to_host(std::byte* to, const std::byte* from, size_t bytes) override;
  void run(const Body& body) override;
  void multiply(const Gemm& gemm) override;

 private:
  template <class Handle>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

  void check(cudaError_t status, const char* doing) const;
  void make_current() const;
  // cudaErrorNotReady if the patience runs out.
  cudaError_t await_stream() noexcept;
  void copy_and_wait(std::byte* to, const std::byte* from, size_t bytes, cudaMemcpyKind direction);

  int ordinal_;
  std::chrono::milliseconds patience_;
  std::string name_;
  Owned<cudaMemPool_t> pool_{nullptr, cudaMemPoolDestroy};
  Owned<cudaStream_t> stream_{nullptr, cudaStreamDestroy};
  // Made for the first matmul.
  std::unique_ptr<Cublas> cublas_;
  // `release` cannot throw, so the next synchronisation does.
  cudaError_t release_status_ = cudaSuccess;
  bool is_stuck_ = false;
};

}  // namespace shardproof::cuda
