#include "runtime/factor_space.h"
#include "runtime/kernels.h"
#include "runtime/scalar_ops.h"
#include "sim/cpu/kernels.h"
#include "sim/cpu/tensor.h"

namespace shardproof::sim::cpu {
namespace {

// Calls `visit(in table, in picked, width)` for each index in range.
template <class Visit>
void for_each_pick(const Kernel& kernel, const Visit& visit) {
  const auto [batch, outer, rows, width, picks] = runtime::Picking::of(kernel);
  std::vector<int64_t> indices(host_of(kernel.operands[1]).count());
  host_of(kernel.operands[1]).read(0, indices);
  for (int64_t slab = 0; slab < batch * outer; ++slab) {
    for (int64_t pick = 0; pick < picks; ++pick) {
      const int64_t row = indices[slab / outer * picks + pick];
      if (row >= 0 && row < rows)
        visit((slab * rows + row) * width, (slab * picks + pick) * width, width);
    }
  }
}

template <class Value>
void scatter_as(const Kernel& kernel, HostTensor& result) {
  std::vector<Value> updates(host_of(kernel.operands[0]).count());
  host_of(kernel.operands[0]).read(0, updates);
  std::vector<Value> sums(result.count());
  const Combiner sum = runtime::effective(Combiner::kAdd, result.dtype());
  runtime::with_combiner(sum, Value(), [&](const auto& add) {
    for_each_pick(kernel, [&](int64_t to, int64_t from, int64_t width) {
      for (int64_t i = 0; i < width; ++i) sums[to + i] = add(sums[to + i], updates[from + i]);
    });
  });
  result.write(0, std::span<const Value>(sums));
}

}  // namespace

void gather(const Kernel& kernel, HostTensor& result) {
  const HostTensor& table = host_of(kernel.operands[0]);
  for_each_pick(kernel, [&](int64_t from, int64_t to, int64_t width) {
    result.copy(to, table, from, width);
  });
}

void scatter(const Kernel& kernel, HostTensor& result) {
  is_float(result.dtype()) ? scatter_as<double>(kernel, result)
                           : scatter_as<int64_t>(kernel, result);
}

}  // namespace shardproof::sim::cpu
