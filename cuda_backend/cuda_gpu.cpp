#include "cuda_backend/cuda_gpu.h"

#include <fmt/core.h>

#include <thread>
#include <tuple>
#include <utility>

#include "cuda_backend/errors.h"
#include "cuda_backend/run_body.h"

namespace shardproof::cuda {
namespace {

// The runtime keeps a thread's last error, where cuBLAS or NCCL would take it for their own.
void forget_last_error() { cudaGetLastError(); }

double mebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace

CudaGpu::CudaGpu(int ordinal, std::chrono::milliseconds patience)
    : ordinal_(ordinal), patience_(patience) {
  make_current();
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describe itself");
  name_ = properties.name;

  cudaMemPoolProps place{};
  place.allocType = cudaMemAllocationTypePinned;
  place.location.type = cudaMemLocationTypeDevice;
  place.location.id = ordinal;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &place), "make a memory pool");
  pool_.reset(pool);
  // By default a pool hands its spare memory back at every synchronisation.
  uint64_t kept_bytes = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "set up its memory pool");

  cudaStream_t made = nullptr;
  check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "make a stream");
  stream_.reset(made);
}

CudaGpu::~CudaGpu() {
  if (!is_stuck_ && cudaSetDevice(ordinal_) == cudaSuccess && await_stream() == cudaSuccess) return;
  // Destroying these may wait for the GPU with no deadline, so they are left to the process's end.
  std::ignore = cublas_.release();
  std::ignore = stream_.release();
  std::ignore = pool_.release();
}

void CudaGpu::check(cudaError_t status, const char* doing) const {
  if (status == cudaSuccess) return;
  forget_last_error();
  const std::string message = fmt::format("GPU {} failed to {}: {} ({})", ordinal_, doing,
                                          cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw GpuOutOfMemory(message);
  throw GpuError(message);
}

void CudaGpu::make_current() const { check(cudaSetDevice(ordinal_), "start"); }

cudaError_t CudaGpu::await_stream() noexcept {
  using Clock = std::chrono::steady_clock;
  // Most waits are shorter than a sleep.
  constexpr std::chrono::milliseconds kSpin(1);
  constexpr std::chrono::microseconds kSleep(50);
  const Clock::time_point start = Clock::now();
  while (true) {
    const cudaError_t status = cudaStreamQuery(stream());
    if (status != cudaErrorNotReady) return status;
    forget_last_error();
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
    if (waited >= patience_) return status;
    waited < kSpin ? std::this_thread::yield() : std::this_thread::sleep_for(kSleep);
  }
}

bool CudaGpu::is_idle() {
  const cudaError_t status = cudaStreamQuery(stream());
  if (status == cudaErrorNotReady) {
    forget_last_error();
  } else {
    check(status, "finish its work");
  }
  return status == cudaSuccess;
}

void CudaGpu::synchronize() {
  make_current();
  const cudaError_t status = await_stream();
  is_stuck_ = status == cudaErrorNotReady;
  if (is_stuck_) {
    throw GpuTimedOut(fmt::format("GPU {} has not finished its work after {} s", ordinal_,
                                  std::chrono::duration<double>(patience_).count()));
  }
  check(status, "finish its work");
  check(std::exchange(release_status_, cudaSuccess), "free memory");
}

std::byte* CudaGpu::allocate(size_t bytes) {
  make_current();
  void* buffer = nullptr;
  const auto request = [&] {
    return cudaMallocFromPoolAsync(&buffer, bytes, pool_.get(), stream());
  };
  cudaError_t status = request();
  if (status == cudaErrorMemoryAllocation) {
    // The pool's spare memory may be in pieces that are each too small.
    forget_last_error();
    synchronize();
    check(cudaMemPoolTrimTo(pool_.get(), 0), "trim its memory pool");
    status = request();
  }
  if (status == cudaErrorMemoryAllocation) {
    forget_last_error();
    size_t spare = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&spare, &total), "measure its memory");
    throw GpuOutOfMemory(fmt::format(
        "GPU {} is out of memory: a tensor needs {:.1f} MiB, and {:.1f} of {:.1f} MiB are free",
        ordinal_, mebibytes(bytes), mebibytes(spare), mebibytes(total)));
  }
  check(status, "allocate memory");
  return static_cast<std::byte*>(buffer);
}

void CudaGpu::release(std::byte* buffer) noexcept {
  cudaError_t status = cudaSetDevice(ordinal_);
  if (status == cudaSuccess) status = cudaFreeAsync(buffer, stream());
  if (release_status_ == cudaSuccess) release_status_ = status;
}

void CudaGpu::copy_and_wait(std::byte* to, const std::byte* from, size_t bytes,
                            cudaMemcpyKind direction) {
  // A copy with pageable memory may wait for the stream itself, and would have no deadline.
  synchronize();
  check(cudaMemcpyAsync(to, from, bytes, direction, stream()), "exchange data with the host");
  synchronize();
}

void CudaGpu::copy_from_host(std::byte* to, const std::byte* from, size_t bytes) {
  copy_and_wait(to, from, bytes, cudaMemcpyHostToDevice);
}

void CudaGpu::copy_to_host(std::byte* to, const std::byte* from, size_t bytes) {
  copy_and_wait(to, from, bytes, cudaMemcpyDeviceToHost);
}

void CudaGpu::copy_within(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == 0) return;
  make_current();
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream()), "copy memory");
}

void CudaGpu::run(const Body& body) {
  make_current();
  check(run_body(body, stream()), "launch a kernel");
}

void CudaGpu::multiply(const Gemm& gemm) {
  make_current();
  if (!cublas_) {
    // Loading cuBLAS's kernels may wait for the GPU, with no deadline.
    synchronize();
    cublas_ = std::make_unique<Cublas>(stream());
  }
  cublas_->multiply(gemm);
}

}  // namespace shardproof::cuda
