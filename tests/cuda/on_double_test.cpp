// Puts the suite on the real CudaDevice over a double of the toolkit, and makes that fail.
#include "cuda_backend/cuda_device.h"
#include "runtime/kernels.h"
#include "tests/cuda/subject.h"
#include "tests/cuda/toolkit_double.h"
#include "tests/support/catch.h"

// Declared here, as clang-tidy lacks the compiler's header for them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void __lsan_disable();
extern "C" void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace shardproof::testing {

runtime::BufferDevice& device_under_test() {
  static cuda::CudaDevice device(0, std::chrono::seconds(60));
  return device;
}

namespace {

using runtime::Tensor;

constexpr int64_t kMebibyte = 1 << 20;

// Undoes what a test has set.
struct Toolkit {
  Toolkit() { now.spare_bytes = 0; }
  Toolkit(const Toolkit&) = delete;
  Toolkit& operator=(const Toolkit&) = delete;
  ~Toolkit() {
    now.capacity = before.capacity;
    now.is_hung = now.kernels_crash = false;
  }

  ToolkitDouble& now = ToolkitDouble::get();
  const ToolkitDouble before = now;
};

Tensor product_of_zeros(runtime::Device& device) {
  const Tensor matrix = runtime::zeros(device, {}, {DType::kF32, {3, 3}});
  return device.launch(
      {.kind = runtime::KernelKind::kEinsum,
       .result = matrix->type,
       .operands = {matrix, runtime::reduce(device, {matrix, matrix}, ReduceOp::kAvg)},
       .signature = {{{0, 1}, {1, 2}}, {0, 2}, 3}});
}

template <class Error, class Work>
std::string message_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE_METHOD(Toolkit, "a device keeps data on the GPU, never blocks, and frees all it has") {
  {
    cuda::CudaDevice device(0, std::chrono::seconds(60));
    CHECK(device.name() == "double");
    const Tensor product = product_of_zeros(device);
    const Tensor copy = device.allocate(product->type);
    device.copy(device.address(copy), device.address(product), 9 * sizeof(float));
    CHECK(now.host_copies == before.host_copies);
    CHECK(runtime::as_doubles(device.download(copy)) == std::vector<double>(9));
  }
  CHECK(now.used_bytes == before.used_bytes);
  CHECK(now.handles == before.handles);
  CHECK(now.blocking_calls == 0);
}

TEST_CASE_METHOD(Toolkit, "memory runs out only after the pool has given back what is spare") {
  cuda::CudaDevice device(0, std::chrono::seconds(60));
  now.capacity = now.used_bytes + 4 * kMebibyte;
  device.allocate({DType::kBool, {2 * kMebibyte}});
  const Tensor held = device.allocate({DType::kBool, {3 * kMebibyte}});
  CHECK(message_of<cuda::GpuOutOfMemory>([&] {
          device.allocate({DType::kF16, {kMebibyte}});
        }).starts_with("GPU 0 is out of memory: a tensor needs 2.0 MiB, and 1.0 of "));
  CHECK_NOTHROW(device.download(product_of_zeros(device)));
}

TEST_CASE_METHOD(Toolkit, "a hung GPU ends every wait, and the device's destructor too") {
  // The device leaves its handles to the end of the process.
  __lsan_disable();
  {
    cuda::CudaDevice device(0, std::chrono::milliseconds(200));
    const Tensor product = product_of_zeros(device);
    now.is_hung = true;
    CHECK(message_of<cuda::GpuTimedOut>([&] { device.synchronize(); }) ==
          "GPU 0 has not finished its work after 0.2 s");
    CHECK_THROWS_AS(device.download(product), cuda::GpuTimedOut);
    CHECK_THROWS_AS(device.upload(runtime::HostTensor(product->type)), cuda::GpuTimedOut);
  }
  __lsan_enable();
  CHECK(now.blocking_calls == 0);
}

TEST_CASE_METHOD(Toolkit, "a kernel's crash is reported by the next wait") {
  cuda::CudaDevice device(0, std::chrono::seconds(60));
  const Tensor zeros = runtime::zeros(device, {}, {DType::kF32, {3}});
  now.kernels_crash = true;
  CHECK(message_of<cuda::GpuError>([&] {
          device.download(zeros);
        }).starts_with("GPU 0 failed to finish its work: "));
  now.kernels_crash = false;
}

TEST_CASE("a GPU that does not exist is refused") {
  CHECK(message_of<cuda::GpuError>([] { const cuda::CudaDevice device(1, {}); }) ==
        "there is no GPU 1: this machine has 1");
}

}  // namespace
}  // namespace shardproof::testing
