#include "cuda_backend/run_body.h"

namespace shardproof::cuda {
namespace {

// The block that kernels/block.h describes.
class ThreadBlock {
 public:
  __device__ int64_t index() const { return blockIdx.x; }

  template <class Work>
  __device__ void each_thread(const Work& work) {
    if (has_worked_) __syncthreads();
    has_worked_ = true;
    work(static_cast<int>(threadIdx.x));
  }

  template <class Object>
  __device__ Object& shared() {
    __shared__ Object object;
    return object;
  }

  template <class Make, class Step, class Take>
  __device__ void fold_lanes(int lanes, const Make& make, const Step& step, const Take& take) {
    constexpr unsigned kWholeWarp = 0xFFFFFFFF;
    each_thread([&](int thread) {
      auto total = make(thread);
      for (int distance = lanes / 2; distance > 0; distance /= 2)
        total = step(total, __shfl_xor_sync(kWholeWarp, total, distance));
      if (thread % lanes == 0) take(thread, total);
    });
  }

 private:
  bool has_worked_ = false;
};

// As a grid constant, a body is read where it lies, and not copied for each thread.
template <class Kind>
__global__ void __launch_bounds__(kBlockThreads) run_block(const __grid_constant__ Kind body) {
  ThreadBlock block;
  body.run(block);
}

}  // namespace

cudaError_t run_body(const Body& body, cudaStream_t stream) {
  return std::visit(
      [&]<class Kind>(Kind kind) {
        if (kind.blocks() > INT32_MAX) return cudaErrorInvalidConfiguration;
        void* arguments[] = {&kind};
        return cudaLaunchKernel(run_block<Kind>, dim3(static_cast<unsigned>(kind.blocks())),
                                dim3(kBlockThreads), arguments, 0, stream);
      },
      body);
}

}  // namespace shardproof::cuda
