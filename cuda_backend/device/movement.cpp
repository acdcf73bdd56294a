#include "cuda_backend/device/plans.h"
#include "cuda_backend/device/strided_copy.h"
#include "runtime/row_counts.h"

namespace shardproof::cuda::plan {
namespace {

// How many elements one step along `dim` passes.
int64_t stride_of(const Shape& shape, size_t dim) {
  return runtime::strides_of(runtime::extents_of(shape))[dim];
}

// A step along dim i of the result is `strides[i]` elements of `array`; zero repeats.
Array restrided(Gpu& gpu, const Array& array, const Index& extents, const Index& strides) {
  const Index dense = runtime::strides_of(extents);
  std::vector<CopyLoop> loops;
  int64_t count = 1;
  bool moves = false;
  for (size_t dim = 0; dim < extents.size(); ++dim) {
    loops.push_back({extents[dim], strides[dim], dense[dim]});
    count *= extents[dim];
    moves = moves || (extents[dim] > 1 && strides[dim] != dense[dim]);
  }
  if (!moves) return array;
  Array result(gpu, array.dtype(), count);
  strided_copy(gpu, result.data(), array.data(), array.width(), loops);
  return result;
}

}  // namespace

Array slice(Gpu& gpu, const Kernel& kernel) {
  const Array& whole = array_of(kernel.operands[0]);
  const int64_t stride = stride_of(kernel.result.shape, kernel.dim);
  const int64_t held = kernel.operands[0]->extent(kernel.dim) * stride;
  const int64_t taken = kernel.result.shape[kernel.dim].number() * stride;
  if (taken == held) return whole;
  Array result = array_for(gpu, kernel.result);
  strided_copy(gpu, result.data(), whole.data(kernel.start * stride), whole.width(),
               {{whole.count() / held, held, taken}, {taken, 1, 1}});
  return result;
}

Array concat(Gpu& gpu, const Kernel& kernel) {
  Array result = array_for(gpu, kernel.result);
  const int64_t stride = stride_of(kernel.result.shape, kernel.dim);
  const int64_t row = kernel.result.shape[kernel.dim].number() * stride;
  int64_t start = 0;
  for (const Tensor& piece : kernel.operands) {
    const int64_t length = piece->extent(kernel.dim) * stride;
    strided_copy(gpu, result.data(start), array_of(piece).data(), result.width(),
                 {{result.count() / row, length, row}, {length, 1, 1}});
    start += length;
  }
  return result;
}

Array transpose(Gpu& gpu, const Kernel& kernel) {
  const Index own = runtime::strides_of(runtime::extents_of(kernel.operands[0]->type.shape));
  Index strides;
  for (const size_t dim : kernel.perm) strides.push_back(own[dim]);
  return restrided(gpu, array_of(kernel.operands[0]), runtime::extents_of(kernel.result.shape),
                   strides);
}

Array arranged(Gpu& gpu, const runtime::FactorSpace& space, const Array& array, const Factors& held,
               const Factors& wanted) {
  return restrided(gpu, array, space.extents(wanted), space.strides(held, wanted));
}

Array expand(Gpu& gpu, const Kernel& kernel) {
  return arranged(gpu, runtime::FactorSpace(kernel), array_of(kernel.operands[0]),
                  kernel.signature.operands[0], kernel.signature.result);
}

Array receive_rows(Gpu& gpu, const Kernel& kernel) {
  const std::vector<runtime::RowStretch> arriving = runtime::rows_by_sender(
      kernel, host_copy(gpu, kernel.operands.end()[-2]), host_copy(gpu, kernel.operands.back()));
  Array result = array_for(gpu, kernel.result);
  const int64_t row = stride_of(kernel.result.shape, 0);
  int64_t end = 0;
  for (size_t sender = 0; sender < arriving.size(); ++sender) {
    const auto [first, rows] = arriving[sender];
    strided_copy(gpu, result.data(end), array_of(kernel.operands[sender]).data(first * row),
                 result.width(), {{rows * row, 1, 1}});
    end += rows * row;
  }
  fill(gpu, result, end, result.count() - end, 0.0);
  return result;
}

}  // namespace shardproof::cuda::plan
