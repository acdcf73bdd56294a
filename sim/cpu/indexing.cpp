#include "runtime/kernels.h"
#include "sim/cpu/kernels.h"
#include "sim/cpu/scalar_ops.h"
#include "sim/cpu/tensor.h"

namespace shardproof::sim::cpu {
namespace {

// The table is [batch, outer, rows, width] and the indices [batch, picks]; what they pick is
// [batch, outer, picks, width]. Calls `visit(in table, in picked, width)` for each index in range.
template <class Visit>
void for_each_pick(const Kernel& kernel, const Index& table, const Visit& visit) {
  const size_t dim = *kernel.signature.indexed;
  int64_t batch = 1;
  int64_t outer = 1;
  int64_t width = 1;
  for (size_t i = 0; i < table.size(); ++i) {
    if (i != dim)
      (i > dim ? width : has_factor(kernel.signature.operands[1], i) ? batch : outer) *= table[i];
  }
  std::vector<int64_t> indices(host_of(kernel.operands[1]).count());
  host_of(kernel.operands[1]).read(0, indices);
  const int64_t picks = std::ssize(indices) / batch;
  for (int64_t slab = 0; slab < batch * outer; ++slab) {
    for (int64_t pick = 0; pick < picks; ++pick) {
      const int64_t row = indices[slab / outer * picks + pick];
      if (row >= 0 && row < table[dim])
        visit((slab * table[dim] + row) * width, (slab * picks + pick) * width, width);
    }
  }
}

template <class Value>
void scatter_as(const Kernel& kernel, HostTensor& result) {
  std::vector<Value> updates(host_of(kernel.operands[0]).count());
  host_of(kernel.operands[0]).read(0, updates);
  std::vector<Value> sums(result.count());
  with_combiner(runtime::effective(Combiner::kAdd, result.dtype()), Value(), [&](const auto& add) {
    for_each_pick(kernel, result.extents(), [&](int64_t to, int64_t from, int64_t width) {
      for (int64_t i = 0; i < width; ++i) sums[to + i] = add(sums[to + i], updates[from + i]);
    });
  });
  result.write(0, std::span<const Value>(sums));
}

}  // namespace

void gather(const Kernel& kernel, HostTensor& result) {
  const HostTensor& table = host_of(kernel.operands[0]);
  for_each_pick(kernel, table.extents(), [&](int64_t from, int64_t to, int64_t width) {
    result.copy(to, table, from, width);
  });
}

void scatter(const Kernel& kernel, HostTensor& result) {
  is_float(result.dtype()) ? scatter_as<double>(kernel, result)
                           : scatter_as<int64_t>(kernel, result);
}

}  // namespace shardproof::sim::cpu
