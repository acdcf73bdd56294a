#include "cuda_backend/cuda_device.h"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include "cuda_backend/cuda_gpu.h"
#include "cuda_backend/device/gpu_device.h"

namespace shardproof::cuda {

int gpu_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

std::string why_no_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return count > 0 ? "" : "the NVIDIA driver finds no GPU";
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
    return "no NVIDIA driver is installed";
  if (status != cudaErrorInsufficientDriver) return cudaGetErrorString(status);
  return fmt::format("the NVIDIA driver supports CUDA {}.{}, but this build needs CUDA {}",
                     driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
}

struct CudaDevice::Parts {
  Parts(int ordinal, std::chrono::milliseconds patience) : gpu(ordinal, patience) {}

  CudaGpu gpu;
  GpuDevice device{gpu};
};

CudaDevice::CudaDevice(int ordinal, std::chrono::milliseconds patience) {
  const int count = gpu_count();
  if (count == 0) throw GpuError("there is no GPU: " + why_no_gpu());
  if (ordinal < 0 || ordinal >= count)
    throw GpuError(fmt::format("there is no GPU {}: this machine has {}", ordinal, count));
  parts_ = std::make_unique<Parts>(ordinal, patience);
}

CudaDevice::~CudaDevice() = default;

std::string CudaDevice::name() const { return parts_->gpu.name(); }

void* CudaDevice::stream() const { return parts_->gpu.stream(); }

bool CudaDevice::is_idle() { return parts_->gpu.is_idle(); }

void CudaDevice::synchronize() { parts_->gpu.synchronize(); }

void CudaDevice::copy(std::byte* to, const std::byte* from, size_t bytes) {
  parts_->gpu.copy_within(to, from, bytes);
}

runtime::Tensor CudaDevice::launch(runtime::Kernel kernel) {
  return parts_->device.launch(std::move(kernel));
}

runtime::Tensor CudaDevice::upload(const runtime::HostTensor& tensor) {
  return parts_->device.upload(tensor);
}

runtime::HostTensor CudaDevice::download(const runtime::Tensor& tensor) {
  return parts_->device.download(tensor);
}

runtime::Tensor CudaDevice::allocate(const LocalType& type) {
  return parts_->device.allocate(type);
}

std::byte* CudaDevice::address(const runtime::Tensor& tensor) {
  return parts_->device.address(tensor);
}

}  // namespace shardproof::cuda
