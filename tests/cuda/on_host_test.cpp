// Puts the suite on the host's stand-in for a GPU, and tests what only that can see.
#include <sys/mman.h>

#include <map>

#include "cuda_backend/device/gpu_device.h"
#include "runtime/kernels.h"
#include "tests/cuda/host_gpu.h"
#include "tests/cuda/subject.h"
#include "tests/support/catch.h"

namespace shardproof::testing {

runtime::BufferDevice& device_under_test() {
  static HostGpu gpu;
  static cuda::GpuDevice device(gpu);
  return device;
}

namespace {

using runtime::Tensor;

// Holds tensors of any size, of which it touches little: it runs a launch's first and last block.
class SparseGpu final : public HostGpu {
 public:
  std::byte* allocate(size_t bytes) override {
    void* buffer = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (buffer == MAP_FAILED) throw std::bad_alloc();
    return sizes.emplace(static_cast<std::byte*>(buffer), bytes).first->first;
  }

  void release(std::byte* buffer) noexcept override {
    munmap(buffer, sizes.extract(buffer).mapped());
  }

  void run(const cuda::Body& body) override {
    launches.push_back(body);
    run_block(body, 0);
    run_block(body, blocks_of(body) - 1);
  }

  std::map<std::byte*, size_t> sizes;
  std::vector<cuda::Body> launches;
};

struct Sparse {
  Tensor swap_first_dims(const Tensor& tensor) {
    runtime::Kernel kernel{.kind = runtime::KernelKind::kTranspose,
                           .result = tensor->type,
                           .operands = {tensor},
                           .perm = consecutive(tensor->type.shape.size())};
    std::swap(kernel.perm[0], kernel.perm[1]);
    std::swap(kernel.result.shape[0], kernel.result.shape[1]);
    return device.launch(kernel);
  }

  template <class Kind>
  bool ran_only() {
    const std::vector<cuda::Body> ran = std::exchange(gpu.launches, {});
    return !ran.empty() && std::ranges::all_of(ran, [](const cuda::Body& body) {
      return std::holds_alternative<Kind>(body);
    });
  }

  std::byte& last_byte(const Tensor& tensor) {
    return device.address(tensor)[gpu.sizes.at(device.address(tensor)) - 1];
  }

  SparseGpu gpu;
  cuda::GpuDevice device{gpu};
};

TEST_CASE_METHOD(Sparse, "packing uses the widest words, and transposing uses tiles") {
  const Tensor matrix = device.allocate({DType::kBF16, {512, 1024}});
  const Tensor piece = runtime::slice(device, matrix, 1, 128, 128);
  runtime::concat(device, {piece, piece}, 1);
  swap_first_dims(runtime::reshape(device, matrix, {512, 8, 128}));
  CHECK(ran_only<cuda::StridedCopy<cuda::Word16>>());
  runtime::slice(device, matrix, 1, 2, 128);
  CHECK(ran_only<cuda::StridedCopy<uint32_t>>());
  swap_first_dims(matrix);
  CHECK(ran_only<cuda::TiledTranspose<uint16_t>>());
}

TEST_CASE_METHOD(Sparse, "kernels reach the end of a tensor of more than 2^32 elements") {
  constexpr int64_t kSide = 66001;
  const Tensor large = device.allocate({DType::kBool, {kSide, kSide}});
  last_byte(large) = std::byte{1};
  CHECK(last_byte(runtime::slice(device, large, 1, 2, kSide - 2)) == std::byte{1});
  CHECK(last_byte(swap_first_dims(large)) == std::byte{1});
  CHECK(last_byte(runtime::reduce(device, {large, large}, ReduceOp::kMax)) == std::byte{1});
  CHECK(last_byte(device.launch({.kind = runtime::KernelKind::kReduce,
                                 .result = {DType::kBool, {kSide}},
                                 .operands = {large},
                                 .combiner = runtime::Combiner::kMax,
                                 .signature = {{{0, 1}}, {0}, 2}})) == std::byte{1});
}

TEST_CASE_METHOD(Sparse, "a buffer lasts as long as any tensor that shares it") {
  Tensor flat = runtime::reshape(device, device.allocate({DType::kF32, {2, 3}}), {6});
  CHECK(gpu.sizes.size() == 1);
  flat.reset();
  CHECK(gpu.sizes.empty());
  CHECK(device.address(device.allocate({DType::kF32, {0, 3}})) == nullptr);
}

TEST_CASE("division by multiplying is exact up to 2^31") {
  for (const uint32_t divisor :
       {1U, 2U, 3U, 7U, 641U, 65537U, 1U << 30, (1U << 30) + 1, ~0U >> 1}) {
    const uint32_t last_multiple = (~0U >> 1) / divisor * divisor;
    for (const uint32_t number :
         {0U, divisor - 1, divisor, last_multiple - 1, last_multiple, ~0U >> 1}) {
      uint32_t quotient = number;
      const uint32_t remainder = cuda::Divisor(divisor).take_remainder(quotient);
      CHECK(std::pair(quotient, remainder) == std::pair(number / divisor, number % divisor));
    }
  }
}

}  // namespace
}  // namespace shardproof::testing
