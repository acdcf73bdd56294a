#pragma once

#include "cuda_backend/device/gpu.h"

namespace shardproof::testing {

// Runs the real kernel bodies by loops over blocks and threads. Buffers have their exact sizes and
// start as garbage, so that the sanitizers and the comparisons see every stray access.
class HostGpu : public cuda::Gpu {
 public:
  std::byte* allocate(size_t bytes) override;
  void release(std::byte* buffer) noexcept override;
  void copy_from_host(std::byte* to, const std::byte* from, size_t bytes) override;
  void copy_to_host(std::byte* to, const std::byte* from, size_t bytes) override;
  void run(const cuda::Body& body) override;
  // By OpenBLAS, whose column-major conventions are those of cuBLAS.
  void multiply(const cuda::Gemm& gemm) override;

 protected:
  static int64_t blocks_of(const cuda::Body& body);
  void run_block(const cuda::Body& body, int64_t index) const;

 private:
  // Every other launch runs backwards, to show a body that depends on the order of its threads.
  bool is_backwards_ = false;
};

}  // namespace shardproof::testing
