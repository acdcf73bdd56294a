#include <algorithm>
#include <numeric>

#include "runtime/row_counts.h"
#include "runtime/scalar_ops.h"
#include "sim/cpu/kernels.h"
#include "sim/cpu/tensor.h"

namespace shardproof::sim::cpu {
namespace {

template <class Value>
void order_rows(const HostTensor& operand, HostTensor& result) {
  const int64_t kept = result.extents().back();
  std::vector<Value> row(operand.extents().back());
  std::vector<int64_t> order(row.size());
  for (int64_t i = 0; i * kept < result.count(); ++i) {
    operand.read(i * std::ssize(row), row);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + kept, [&](int64_t left, int64_t right) {
      return runtime::sorts_before(row[left], left, row[right], right);
    });
    result.write(i * kept, std::span<const int64_t>(order).first(kept));
  }
}

Tensor rows_of(const HostTensor& tensor, int64_t first, int64_t count, Index extents) {
  HostTensor rows(tensor.dtype(), std::move(extents));
  rows.copy(0, tensor, first * count, rows.count());
  return on_cpu(std::move(rows));
}

}  // namespace

void order(const Kernel& kernel, HostTensor& result) {
  const HostTensor& operand = host_of(kernel.operands[0]);
  kernel.function == OpKind::kArgsort ? order_rows<int64_t>(operand, result)
                                      : order_rows<double>(operand, result);
}

void grouped(const Kernel& kernel, HostTensor& result) {
  const HostTensor& left = host_of(kernel.operands[0]);
  const HostTensor& right = host_of(kernel.operands[1]);
  const int64_t in = left.extents()[1];
  const int64_t out = right.extents().back();
  const bool is_outer = kernel.function == OpKind::kGroupedOuter;
  // Over the factors row, in and out.
  const Signature product =
      is_outer ? Signature{{{0, 1}, {0, 2}}, {1, 2}, 3} : Signature{{{0, 1}, {1, 2}}, {0, 2}, 3};
  int64_t group = 0;
  for (const auto [first, rows] : runtime::rows_by_group(kernel, host_of(kernel.operands[2]))) {
    if (rows > 0) {
      const HostTensor piece =
          einsum({.result = {result.dtype(), {is_outer ? in : rows, out}},
                  .operands = {rows_of(left, first, in, {rows, in}),
                               is_outer ? rows_of(right, first, out, {rows, out})
                                        : rows_of(right, group, in * out, {in, out})},
                  .signature = product});
      result.copy(is_outer ? group * in * out : first * out, piece, 0, piece.count());
    }
    ++group;
  }
}

void receive_rows(const Kernel& kernel, HostTensor& result) {
  const std::vector<runtime::RowStretch> arriving = runtime::rows_by_sender(
      kernel, host_of(kernel.operands.end()[-2]), host_of(kernel.operands.back()));
  const int64_t width = result.count() / result.extents()[0];
  int64_t filled = 0;
  for (size_t sender = 0; sender < arriving.size(); ++sender) {
    const auto [first, rows] = arriving[sender];
    result.copy(filled * width, host_of(kernel.operands[sender]), first * width, rows * width);
    filled += rows;
  }
}

}  // namespace shardproof::sim::cpu
