#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "cuda_backend/errors.h"
#include "runtime/buffer_device.h"

namespace shardproof::cuda {

// Zero where there is no GPU, or no driver that can run one.
int gpu_count();
// Empty if there is one.
std::string why_no_gpu();

// One GPU, on which all work, allocation included, is queued on one stream. Any call may throw
// GpuError, and makes that GPU the calling thread's current one. Not for two threads at once.
class CudaDevice final : public runtime::BufferDevice {
 public:
  // No wait for the stream lasts longer than `patience`.
  CudaDevice(int ordinal, std::chrono::milliseconds patience);
  ~CudaDevice() override;

  // As the driver gives it, such as "NVIDIA H100 80GB HBM3".
  std::string name() const;
  // A cudaStream_t. Whoever uses an `address` must do so on this stream.
  void* stream() const;
  // Whether the stream has done all its work. It does not wait.
  bool is_idle();
  // Polls the stream until it is idle. Throws GpuTimedOut past the patience.
  void synchronize();
  // Queues the driver's own copy between two addresses on this GPU.
  void copy(std::byte* to, const std::byte* from, size_t bytes);

  runtime::Tensor launch(runtime::Kernel kernel) override;
  runtime::Tensor upload(const runtime::HostTensor& tensor) override;
  runtime::HostTensor download(const runtime::Tensor& tensor) override;
  runtime::Tensor allocate(const LocalType& type) override;
  // Null for an empty tensor.
  std::byte* address(const runtime::Tensor& tensor) override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shardproof::cuda
