#include "cuda_backend/cuda_device.h"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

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

}  // namespace shardproof::cuda
