// Kernels that make indices, or follow them.
#include "cuda_backend/device/plans.h"
#include "cuda_backend/device/strided_copy.h"

namespace shardproof::cuda::plan {
namespace {

// For each row of `length` keys, its indices in the order of runtime::sorts_before.
template <class Value>
Array sorted_indices(Gpu& gpu, const Array& keys, int64_t length) {
  Array sorted(gpu, DType::kI64, keys.count());
  gpu.for_each_index(keys.count(), SortRuns<Value>{sorted.integers(), keys.input<Value>(), length});
  for (int64_t run = SortRuns<Value>::kRun; run < length; run *= 2) {
    Array merged(gpu, DType::kI64, keys.count());
    gpu.for_each_index(keys.count(), MergeRuns<Value>{merged.integers(), sorted.integers(),
                                                      keys.input<Value>(), length, run});
    sorted = std::move(merged);
  }
  return sorted;
}

}  // namespace

Array order(Gpu& gpu, const Kernel& kernel) {
  const Array& keys = array_of(kernel.operands[0]);
  const int64_t length = kernel.operands[0]->type.shape.back().number();
  const int64_t kept = kernel.result.shape.back().number();
  Array sorted = kernel.function == OpKind::kArgsort ? sorted_indices<int64_t>(gpu, keys, length)
                                                     : sorted_indices<double>(gpu, keys, length);
  if (kept == length) return sorted;
  Array result = array_for(gpu, kernel.result);
  strided_copy(gpu, result.data(), sorted.data(), result.width(),
               {{keys.count() / length, length, kept}, {kept, 1, 1}});
  return result;
}

Array gather(Gpu& gpu, const Kernel& kernel) {
  Array result = array_for(gpu, kernel.result);
  runtime::Picking shape = runtime::Picking::of(kernel);
  const int64_t word = widest_word(shape.width * result.width());
  shape.width = shape.width * result.width() / word;
  gpu.for_each_index(result.count() * result.width() / word,
                     Gather{result.data(), array_of(kernel.operands[0]).data(),
                            array_of(kernel.operands[1]).input<int64_t>(), shape, word});
  return result;
}

Array scatter(Gpu& gpu, const Kernel& kernel) {
  const Array& updates = array_of(kernel.operands[0]);
  const Array& indices = array_of(kernel.operands[1]);
  const runtime::Picking shape = runtime::Picking::of(kernel);
  const Array sorted = sorted_indices<int64_t>(gpu, indices, shape.picks);
  Array result = array_for(gpu, kernel.result);
  with_value_type(result.dtype(), [&]<class Value>(Value /*kind*/) {
    gpu.for_each_index(result.count(),
                       Scatter<Value>{result.output(), updates.input<Value>(),
                                      indices.input<int64_t>(), sorted.integers(), shape});
  });
  return result;
}

}  // namespace shardproof::cuda::plan
