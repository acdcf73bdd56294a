#include "tests/cuda/host_gpu.h"

#include <cblas.h>

#include <cstring>
#include <stdexcept>
#include <vector>

namespace shardproof::testing {
namespace {

using cuda::kBlockThreads;

constexpr int kGarbage = 0xCD;

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

// The block that cuda_backend/kernels/block.h describes.
class HostBlock {
 public:
  HostBlock(int64_t index, bool is_backwards) : index_(index), is_backwards_(is_backwards) {}

  int64_t index() const { return index_; }

  template <class Work>
  void each_thread(const Work& work) {
    for (int i = 0; i < kBlockThreads; ++i) work(is_backwards_ ? kBlockThreads - 1 - i : i);
  }

  template <class Object>
  Object& shared() {
    static Object object;
    std::memset(&object, kGarbage, sizeof(object));
    return object;
  }

  template <class Make, class Step, class Take>
  void fold_lanes(int lanes, const Make& make, const Step& step, const Take& take) {
    require(cuda::kWarpThreads % lanes == 0, "lanes must divide a warp");
    decltype(make(0)) totals[kBlockThreads];
    each_thread([&](int thread) { totals[thread] = make(thread); });
    for (int first = 0; first < kBlockThreads; first += lanes) {
      for (int distance = lanes / 2; distance > 0; distance /= 2) {
        for (int i = first; i < first + distance; ++i)
          totals[i] = step(totals[i], totals[i + distance]);
      }
      take(first, totals[first]);
    }
  }

 private:
  int64_t index_;
  bool is_backwards_;
};

std::vector<double> widened(const std::byte* data, DType dtype, int64_t first, int64_t count) {
  const cuda::Input<double> input{data, dtype};
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = input[first + i];
  return values;
}

}  // namespace

std::byte* HostGpu::allocate(size_t bytes) {
  require(bytes > 0, "an allocation must not be empty");
  auto* buffer = new std::byte[bytes];
  std::memset(buffer, kGarbage, bytes);
  return buffer;
}

void HostGpu::release(std::byte* buffer) noexcept { delete[] buffer; }

void HostGpu::copy_from_host(std::byte* to, const std::byte* from, size_t bytes) {
  std::memcpy(to, from, bytes);
}

void HostGpu::copy_to_host(std::byte* to, const std::byte* from, size_t bytes) {
  std::memcpy(to, from, bytes);
}

int64_t HostGpu::blocks_of(const cuda::Body& body) {
  const int64_t blocks = std::visit([](const auto& kind) { return kind.blocks(); }, body);
  require(blocks > 0 && blocks <= INT32_MAX, "a grid must have 1 to 2^31 - 1 blocks");
  return blocks;
}

void HostGpu::run_block(const cuda::Body& body, int64_t index) const {
  HostBlock block(index, is_backwards_);
  std::visit([&](const auto& kind) { kind.run(block); }, body);
}

void HostGpu::run(const cuda::Body& body) {
  is_backwards_ = !is_backwards_;
  const int64_t blocks = blocks_of(body);
  for (int64_t i = 0; i < blocks; ++i) run_block(body, is_backwards_ ? blocks - 1 - i : i);
}

void HostGpu::multiply(const cuda::Gemm& gemm) {
  const int64_t m = gemm.m;
  const int64_t n = gemm.n;
  const int64_t k = gemm.k;
  require(gemm.batch > 0 && m > 0 && n > 0 && k > 0, "a product must not be empty");
  const cuda::Output result{gemm.c, gemm.dtype};
  for (int64_t i = 0; i < gemm.batch; ++i) {
    const std::vector<double> a = widened(gemm.a.data, gemm.dtype, i * m * k, m * k);
    const std::vector<double> b = widened(gemm.b.data, gemm.dtype, i * k * n, k * n);
    std::vector<double> c(m * n);
    cblas_dgemm(CblasColMajor, gemm.a.is_transposed ? CblasTrans : CblasNoTrans,
                gemm.b.is_transposed ? CblasTrans : CblasNoTrans, static_cast<int>(m),
                static_cast<int>(n), static_cast<int>(k), 1, a.data(),
                static_cast<int>(gemm.leading_a()), b.data(), static_cast<int>(gemm.leading_b()), 0,
                c.data(), static_cast<int>(m));
    for (int64_t element = 0; element < m * n; ++element)
      result.set(i * m * n + element, c[element]);
  }
}

}  // namespace shardproof::testing
