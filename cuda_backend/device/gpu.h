#pragma once

#include <cstddef>

#include "cuda_backend/device/gemm.h"
#include "cuda_backend/kernels/body.h"

namespace shardproof::cuda {

// All that the device's logic asks of the hardware. Calls take effect in the order they are made.
class Gpu {
 public:
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  // At least one byte, aligned for any word.
  virtual std::byte* allocate(size_t bytes) = 0;
  virtual void release(std::byte* buffer) noexcept = 0;
  // These two have finished with the host's memory when they return.
  virtual void copy_from_host(std::byte* to, const std::byte* from, size_t bytes) = 0;
  virtual void copy_to_host(std::byte* to, const std::byte* from, size_t bytes) = 0;
  // The body has at least one block.
  virtual void run(const Body& body) = 0;
  virtual void multiply(const Gemm& gemm) = 0;

  template <class Work>
  void for_each_index(int64_t count, const Work& work) {
    if (count > 0) run(EachIndex<Work>{count, work});
  }
};

}  // namespace shardproof::cuda
