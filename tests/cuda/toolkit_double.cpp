#include "tests/cuda/toolkit_double.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "cuda_backend/run_body.h"
#include "tests/cuda/host_gpu.h"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): NVIDIA's and the
// linker's
struct CUstream_st {
  std::vector<std::function<void()>> queue;
  bool was_polled = false;
};
struct CUmemPoolHandle_st {};
struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

namespace {

using shardproof::DType;
using shardproof::testing::ToolkitDouble;

ToolkitDouble state;
shardproof::testing::HostGpu gpu;
std::map<void*, size_t> buffer_sizes;
cudaError_t last_error = cudaSuccess;

cudaError_t failed(cudaError_t status) { return last_error = status; }

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (stream == nullptr) return failed(cudaErrorInvalidResourceHandle);
  stream->queue.push_back(std::move(work));
  stream->was_polled = false;
  return cudaSuccess;
}

void drain(cudaStream_t stream) {
  for (const auto& work : std::exchange(stream->queue, {})) work();
}

void block_on(cudaStream_t stream) {
  if (!stream->queue.empty()) ++state.blocking_calls;
  drain(stream);
}

template <class Handle>
void make_handle(Handle** handle) {
  *handle = new Handle;
  ++state.handles;
}

template <class Handle>
void destroy_handle(Handle* handle) {
  delete handle;
  --state.handles;
}

}  // namespace

ToolkitDouble& ToolkitDouble::get() { return state; }

bool ToolkitDouble::holds(const void* address, size_t bytes) {
  const auto after = buffer_sizes.upper_bound(const_cast<void*>(address));
  if (after == buffer_sizes.begin()) return false;
  const auto [buffer, size] = *std::prev(after);
  return static_cast<const std::byte*>(address) + bytes <= static_cast<std::byte*>(buffer) + size;
}

bool ToolkitDouble::enqueue(void* stream, std::function<void()> work) {
  return ::enqueue(static_cast<cudaStream_t>(stream), std::move(work)) == cudaSuccess;
}

cudaError_t shardproof::cuda::run_body(const Body& body, cudaStream_t stream) {
  return enqueue(stream, [body] { gpu.run(body); });
}

// cuBLAS is then looked up in this program.
extern "C" void* __real_dlopen(const char* file, int mode);
extern "C" void* __wrap_dlopen(const char* /*file*/, int mode) {
  return __real_dlopen(nullptr, mode);
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "cudaErrorOfTheDouble"; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the double refuses"; }

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = state.gpus;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= state.gpus) return failed(cudaErrorInvalidDevice);
  state.current_gpu = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  std::snprintf(pciBusId, len, "0000:%02x:00.0", device);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int /*device*/) {
  std::strcpy(prop->name, "double");
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  make_handle(pStream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  block_on(stream);
  destroy_handle(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (stream->queue.empty()) return cudaSuccess;
  if (state.is_hung || !std::exchange(stream->was_polled, true)) return failed(cudaErrorNotReady);
  drain(stream);
  return state.kernels_crash ? failed(cudaErrorIllegalAddress) : cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
  if (poolProps->allocType != cudaMemAllocationTypePinned ||
      poolProps->location.type != cudaMemLocationTypeDevice) {
    return failed(cudaErrorInvalidValue);
  }
  make_handle(memPool);
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*memPool*/, cudaMemPoolAttr /*attr*/,
                                    void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*memPool*/, size_t minBytesToKeep) {
  state.spare_bytes = std::min(state.spare_bytes, minBytesToKeep);
  return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
  state.spare_bytes = 0;
  destroy_handle(memPool);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = state.capacity - state.used_bytes - state.spare_bytes;
  *total = state.capacity;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t /*memPool*/,
                                    cudaStream_t /*stream*/) {
  if (state.used_bytes + state.spare_bytes + size > state.capacity)
    return failed(cudaErrorMemoryAllocation);
  *ptr = gpu.allocate(size);
  state.used_bytes += buffer_sizes[*ptr] = size;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return enqueue(hStream, [devPtr] {
    const size_t size = buffer_sizes.extract(devPtr).mapped();
    state.used_bytes -= size;
    state.spare_bytes += size;
    gpu.release(static_cast<std::byte*>(devPtr));
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (ToolkitDouble::holds(dst, count) != (kind != cudaMemcpyDeviceToHost) ||
      ToolkitDouble::holds(src, count) != (kind != cudaMemcpyHostToDevice)) {
    return failed(cudaErrorInvalidValue);
  }
  if (kind != cudaMemcpyDeviceToDevice) {
    ++state.host_copies;
    block_on(stream);
  }
  return enqueue(stream, [=] { std::memcpy(dst, src, count); });
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "the double refuses"; }

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  make_handle(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  block_on(handle->stream);
  destroy_handle(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

// Takes dense matrices at full precision, and nothing else.
cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
    int64_t k, const void* alpha, const void* A, cudaDataType Atype, int64_t lda, long long strideA,
    const void* B, cudaDataType Btype, int64_t ldb, long long strideB, const void* beta, void* C,
    cudaDataType Ctype, int64_t ldc, long long strideC, int64_t batchCount,
    cublasComputeType_t computeType, cublasGemmAlgo_t /*algo*/) {
  const bool is_f64 = Ctype == CUDA_R_64F;
  const auto number = [&](const void* address) -> double {
    return is_f64 ? *static_cast<const double*>(address) : *static_cast<const float*>(address);
  };
  if (Atype != Ctype || Btype != Ctype ||
      computeType != (is_f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) ||
      handle->mode != CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (number(alpha) != 1 || number(beta) != 0 || lda != (transa == CUBLAS_OP_N ? m : k) ||
      ldb != (transb == CUBLAS_OP_N ? k : n) || ldc != m || strideA != m * k || strideB != k * n ||
      strideC != m * n || last_error != cudaSuccess) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const shardproof::cuda::Gemm gemm{.dtype = is_f64                 ? DType::kF64
                                             : Ctype == CUDA_R_32F  ? DType::kF32
                                             : Ctype == CUDA_R_16BF ? DType::kBF16
                                                                    : DType::kF16,
                                    .batch = batchCount,
                                    .m = m,
                                    .n = n,
                                    .k = k,
                                    .a = {static_cast<const std::byte*>(A), transa != CUBLAS_OP_N},
                                    .b = {static_cast<const std::byte*>(B), transb != CUBLAS_OP_N},
                                    .c = static_cast<std::byte*>(C)};
  return enqueue(handle->stream, [gemm] { gpu.multiply(gemm); }) == cudaSuccess
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_EXECUTION_FAILED;
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
