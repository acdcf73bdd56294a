// Kernels that sum over dims: each views its operands as they lie if it can, and else copies them.
#include <algorithm>

#include "cuda_backend/device/plans.h"
#include "runtime/row_counts.h"
#include "runtime/scalar.h"

namespace shardproof::cuda::plan {
namespace {

using runtime::FactorSpace;
using runtime::filtered;
using runtime::joined;

// Dims of extent 1 can stand anywhere.
bool lie_alike(const FactorSpace& space, Factors one, Factors other) {
  const auto is_unit = [&](size_t factor) { return space.count({factor}) == 1; };
  std::erase_if(one, is_unit);
  std::erase_if(other, is_unit);
  return one == other;
}

// Where results are too few to keep the GPU busy, a first pass makes several parts of each.
template <class Value>
void reduce_in_passes(Gpu& gpu, Reduce<Value> whole) {
  constexpr int64_t kBusyThreads = int64_t{1} << 18;
  constexpr int64_t kFewestPerThread = 16;
  whole.lanes = 1;
  while (whole.inner == 1 && whole.lanes < kWarpThreads && whole.lanes < whole.length)
    whole.lanes *= 2;
  Reduce<Value> first = whole;
  first.parts = std::min(kBusyThreads / (whole.teams() * whole.lanes),
                         whole.length / (kFewestPerThread * whole.lanes));
  if (first.parts <= 1) return gpu.run(whole);
  const Array parts(gpu, std::is_same_v<Value, double> ? DType::kF64 : DType::kI64, first.teams());
  first.result = parts.output();
  first.divisor = 1;
  gpu.run(first);
  whole.operand = parts.input<Value>();
  whole.length = first.parts;
  reduce_in_passes(gpu, whole);
}

// How many kept elements follow the reduced dims, if those lie together.
std::optional<int64_t> inner_count(const FactorSpace& space, const Factors& held,
                                   const Factors& kept) {
  const Factors reduced = filtered(held, kept, false);
  for (ptrdiff_t before = std::ssize(kept); before >= 0; --before) {
    const Factors inner(kept.begin() + before, kept.end());
    if (lie_alike(space, held, joined({{kept.begin(), kept.begin() + before}, reduced, inner})))
      return space.count(inner);
  }
  return std::nullopt;
}

// A stack of row-major matrices, or of their transposes.
struct Matrices {
  Gemm::Operand operand() const { return {array.data(), is_transposed}; }

  Array array;
  bool is_transposed;
};

Matrices matrices_of(Gpu& gpu, const FactorSpace& space, const Tensor& tensor, const Factors& held,
                     const Factors& batch, const Factors& rows, const Factors& columns) {
  const Factors upright = joined({batch, rows, columns});
  if (!lie_alike(space, held, upright) && lie_alike(space, held, joined({batch, columns, rows})))
    return {array_of(tensor), true};
  return {arranged(gpu, space, array_of(tensor), held, upright), false};
}

// Row-major [rows, inner] times [inner, columns]. Read as column-major, each matrix is its own
// transpose, so the operands change places.
void multiply(Gpu& gpu, Output product, Gemm::Operand left, Gemm::Operand right, int64_t batch,
              int64_t rows, int64_t inner, int64_t columns) {
  gpu.multiply({.dtype = product.dtype,
                .batch = batch,
                .m = columns,
                .n = rows,
                .k = inner,
                .a = right,
                .b = left,
                .c = product.data});
}

}  // namespace

Array reduce(Gpu& gpu, const Kernel& kernel) {
  const FactorSpace space(kernel);
  const Factors& held = kernel.signature.operands[0];
  const Factors& kept = kernel.signature.result;
  Array operand = array_of(kernel.operands[0]);
  const std::optional<int64_t> inner = operand.count() > 0 ? inner_count(space, held, kept) : 1;
  if (!inner)
    operand = arranged(gpu, space, operand, held, joined({kept, filtered(held, kept, false)}));
  Array result = array_for(gpu, kernel.result);
  const int64_t length = operand.count() / result.count();
  with_value_type(result.dtype(), [&]<class Value>(Value /*kind*/) {
    reduce_in_passes<Value>(
        gpu, {.result = result.output(),
              .operand = operand.input<Value>(),
              .combiner = kernel.combiner,
              .neutral = std::get<Value>(runtime::neutral_of(kernel.combiner, result.dtype())),
              .divisor = static_cast<Value>(kernel.combiner == Combiner::kAverage ? length : 1),
              .outer = result.count() / inner.value_or(1),
              .length = length,
              .inner = inner.value_or(1)});
  });
  return result;
}

Array einsum(Gpu& gpu, const Kernel& kernel) {
  if (array_of(kernel.operands[0]).count() == 0) return filled(gpu, kernel.result, 0.0);
  const Signature& signature = kernel.signature;
  const FactorSpace space(kernel);
  const auto [batch, rows, columns, inner] = runtime::Contraction(signature);
  const Matrices left =
      matrices_of(gpu, space, kernel.operands[0], signature.operands[0], batch, rows, inner);
  const Matrices right =
      matrices_of(gpu, space, kernel.operands[1], signature.operands[1], batch, inner, columns);
  const Array product = array_for(gpu, kernel.result);
  multiply(gpu, product.output(), left.operand(), right.operand(), space.count(batch),
           space.count(rows), space.count(inner), space.count(columns));
  return arranged(gpu, space, product, joined({batch, rows, columns}), signature.result);
}

Array grouped(Gpu& gpu, const Kernel& kernel) {
  const std::vector<runtime::RowStretch> groups =
      runtime::rows_by_group(kernel, host_copy(gpu, kernel.operands[2]));
  const Array& left = array_of(kernel.operands[0]);
  const Array& right = array_of(kernel.operands[1]);
  const int64_t in = kernel.operands[0]->extent(1);
  const int64_t out = kernel.result.shape.back().number();
  Array result = filled(gpu, kernel.result, 0.0);
  for (int64_t group = 0; group < std::ssize(groups) && in > 0; ++group) {
    const auto [first, rows] = groups[group];
    if (rows == 0) continue;
    if (kernel.function == OpKind::kGroupedOuter) {
      multiply(gpu, result.output(group * in * out), {left.data(first * in), true},
               {right.data(first * out), false}, 1, in, rows, out);
    } else {
      multiply(gpu, result.output(first * out), {left.data(first * in), false},
               {right.data(group * in * out), false}, 1, rows, in, out);
    }
  }
  return result;
}

}  // namespace shardproof::cuda::plan
