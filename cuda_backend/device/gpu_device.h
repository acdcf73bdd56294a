#pragma once

#include "cuda_backend/device/gpu.h"
#include "runtime/buffer_device.h"

namespace shardproof::cuda {

// Spells each kernel as launches on a Gpu, which must outlive it and its tensors.
class GpuDevice final : public runtime::BufferDevice {
 public:
  explicit GpuDevice(Gpu& gpu) : gpu_(gpu) {}

  runtime::Tensor launch(runtime::Kernel kernel) override;
  runtime::Tensor upload(const runtime::HostTensor& tensor) override;
  runtime::HostTensor download(const runtime::Tensor& tensor) override;
  runtime::Tensor allocate(const LocalType& type) override;
  std::byte* address(const runtime::Tensor& tensor) override;

 private:
  Gpu& gpu_;
};

}  // namespace shardproof::cuda
