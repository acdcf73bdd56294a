// Puts the suite on a real GPU, and tests what only that has.
#include <fmt/core.h>

#include <cstdlib>

#include "cuda_backend/cublas.h"
#include "cuda_backend/cuda_device.h"
#include "runtime/kernels.h"
#include "tests/cuda/subject.h"
#include "tests/support/catch.h"

namespace shardproof::testing {
namespace {

using runtime::Tensor;

constexpr std::chrono::seconds kPatience(60);

void skip_all_without_gpu() {
  constexpr int kSkipped = 77;
  if (cuda::gpu_count() > 0) return;
  fmt::print("skipped: {}\n", cuda::why_no_gpu());
  std::exit(kSkipped);
}

Tensor ones(runtime::Device& device, LocalType type) {
  return device.launch(
      {.kind = runtime::KernelKind::kFill, .result = std::move(type), .scalar = {.integer = 1}});
}

TEST_CASE("a missing GPU is an error with a reason", "[any-machine]") {
  CHECK(cuda::why_no_gpu().empty() == (cuda::gpu_count() > 0));
  CHECK_THROWS_AS(cuda::CudaDevice(cuda::gpu_count(), kPatience), cuda::GpuError);
}

TEST_CASE("cuBLAS has every function that the device calls", "[any-machine]") {
  CHECK_NOTHROW(cuda::Cublas::load());
}

TEST_CASE("running out of memory leaves the device usable") {
  runtime::BufferDevice& device = device_under_test();
  CHECK_THROWS_AS(device.allocate({DType::kF32, {int64_t{1} << 38}}), cuda::GpuOutOfMemory);
  CHECK(device.download(ones(device, {DType::kI32, {}})).at(0) == runtime::Cell(int64_t{1}));
}

TEST_CASE("a wait ends when the patience does") {
  skip_all_without_gpu();
  cuda::CudaDevice device(0, std::chrono::milliseconds(0));
  // Each copy takes the GPU far longer than it takes to queue.
  constexpr int64_t kBytes = int64_t{1} << 28;
  const Tensor from = device.allocate({DType::kBool, {kBytes}});
  const Tensor to = device.allocate(from->type);
  for (int i = 0; i < 200; ++i) device.copy(device.address(to), device.address(from), kBytes);
  CHECK_THROWS_AS(device.synchronize(), cuda::GpuTimedOut);
}

TEST_CASE("kernels cover a tensor of more than 2^31 elements") {
  constexpr int64_t kSide = 46401;
  runtime::BufferDevice& device = device_under_test();
  const Tensor most =
      runtime::slice(device, ones(device, {DType::kBool, {kSide, kSide}}), 1, 2, kSide - 2);
  const Tensor all = device.launch({.kind = runtime::KernelKind::kReduce,
                                    .result = {DType::kBool, {}},
                                    .operands = {most},
                                    .combiner = runtime::Combiner::kMin,
                                    .signature = {{{0, 1}}, {}, 2}});
  CHECK(device.download(all).at(0) == runtime::Cell(int64_t{1}));
}

}  // namespace

runtime::BufferDevice& device_under_test() {
  skip_all_without_gpu();
  // Never destroyed, since the statics of cuBLAS would go first.
  static auto* device = new cuda::CudaDevice(0, kPatience);
  return *device;
}

}  // namespace shardproof::testing
