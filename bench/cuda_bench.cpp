// Times the kernels that pack and unpack 256 MB for a collective, against the driver's own copy.
// Exits with 1 if any misses the target, and with 77 if there is no GPU.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>

#include "cuda_backend/cuda_device.h"
#include "runtime/blocks.h"
#include "runtime/kernels.h"

namespace shardproof {
namespace {

using cuda::CudaDevice;
using runtime::Tensor;
using Work = std::function<void()>;

constexpr int64_t kBytes = int64_t{256} << 20;
constexpr int64_t kRows = 8192;
constexpr int64_t kMembers = 8;
constexpr double kTarget = 0.8;
constexpr int kSkipped = 77;

// The best of a few rounds, of which the first also fills the memory pool.
double seconds_for(CudaDevice& device, const Work& work) {
  constexpr int kRounds = 5;
  constexpr int kRepeats = 20;
  auto best = std::chrono::duration<double>::max();
  for (int round = 0; round < kRounds; ++round) {
    device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kRepeats; ++i) work();
    device.synchronize();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / kRepeats;
}

Tensor matrix_of(CudaDevice& device, DType dtype) {
  return runtime::zeros(device, {},
                        {dtype, {kRows, kBytes / kRows / static_cast<int64_t>(byte_size(dtype))}});
}

// Each member's columns. All but the last have `surplus` more than an even share.
std::vector<Tensor> cut(CudaDevice& device, const Tensor& matrix, int64_t surplus) {
  const int64_t columns = matrix->extent(1);
  const int64_t share = columns / kMembers + surplus;
  std::vector<Tensor> pieces;
  for (int64_t start = 0; start < columns; start += share)
    pieces.push_back(runtime::slice(device, matrix, 1, start, std::min(share, columns - start)));
  return pieces;
}

void transpose(CudaDevice& device, const Tensor& matrix) {
  device.launch({.kind = runtime::KernelKind::kTranspose,
                 .result = {matrix->type.dtype, {matrix->extent(1), matrix->extent(0)}},
                 .operands = {matrix},
                 .perm = {1, 0}});
}

double driver_copy_seconds(CudaDevice& device) {
  const Tensor from = matrix_of(device, DType::kF32);
  const Tensor to = device.allocate(from->type);
  return seconds_for(device,
                     [&] { device.copy(device.address(to), device.address(from), kBytes); });
}

bool meets_target(CudaDevice& device) {
  const double driver = driver_copy_seconds(device);
  fmt::print("{}: cudaMemcpy copies {} MB at {:.0f} GB/s\n", device.name(), kBytes >> 20,
             static_cast<double>(kBytes) / driver / 1e9);
  bool all_meet = true;
  for (const DType dtype : {DType::kF32, DType::kBF16}) {
    const auto report = [&](const char* name, const Work& work) {
      const double ratio = driver / seconds_for(device, work);
      fmt::print("{:<5} {:<28} {:.2f} of cudaMemcpy{}\n", name_of(dtype), name, ratio,
                 ratio >= kTarget ? "" : fmt::format(", below the target of {}", kTarget));
      all_meet = all_meet && ratio >= kTarget;
    };
    const Tensor matrix = matrix_of(device, dtype);
    const Tensor blocks =
        runtime::reshape(device, matrix, runtime::packed_type(matrix->type, 1, kMembers).shape);
    const std::vector<Tensor> even = cut(device, matrix, 0);
    const std::vector<Tensor> uneven = cut(device, matrix, 1);
    report("pack by slices", [&] { cut(device, matrix, 0); });
    report("unpack by concat", [&] { runtime::concat(device, even, 1); });
    report("pack by transpose", [&] { runtime::packed(device, matrix, 1, kMembers); });
    report("unpack by transpose", [&] { runtime::unpacked(device, blocks, matrix->type); });
    report("pack odd-sized slices", [&] { cut(device, matrix, 1); });
    report("unpack odd-sized slices", [&] { runtime::concat(device, uneven, 1); });
    report("transpose a matrix", [&] { transpose(device, matrix); });
  }
  return all_meet;
}

}  // namespace
}  // namespace shardproof

int main() {
  using namespace shardproof;
  try {
    if (cuda::gpu_count() == 0) {
      fmt::print("skipped: {}\n", cuda::why_no_gpu());
      return kSkipped;
    }
    CudaDevice device(0, std::chrono::seconds(60));
    return meets_target(device) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
