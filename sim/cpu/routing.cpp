#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/ops/op_def.h"
#include "sim/cpu/kernels.h"
#include "sim/cpu/tensor.h"

namespace shardproof::sim::cpu {
namespace {

std::vector<int64_t> integers_of(const Tensor& tensor) {
  std::vector<int64_t> values(host_of(tensor).count());
  host_of(tensor).read(0, values);
  return values;
}

[[noreturn]] void fail(const Kernel& kernel, const std::string& cause,
                       FaultKind kind = FaultKind::kOutOfRange) {
  throw FaultError({.kind = kind,
                    .location = kernel.site.op->location,
                    .message = fmt::format("{}: {}", op_def(kernel.site.op->kind).name, cause),
                    .rank = kernel.site.rank});
}

// Adds a count from the data to a number of rows, which must stay within `most`.
void add_rows(const Kernel& kernel, int64_t& rows, int64_t count, int64_t most,
              std::string_view whose) {
  if (count < 0) fail(kernel, fmt::format("the count {} is negative", count));
  if (count > most - rows)
    fail(kernel, fmt::format("the counts add up to more than the {} rows of {}", most, whose));
  rows += count;
}

template <class Value, class Before>
void order_rows(const HostTensor& operand, HostTensor& result, const Before& before) {
  const int64_t kept = result.extents().back();
  std::vector<Value> row(operand.extents().back());
  std::vector<int64_t> order(row.size());
  for (int64_t i = 0; i * kept < result.count(); ++i) {
    operand.read(i * std::ssize(row), row);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + kept, [&](int64_t left, int64_t right) {
      return before(row[left], row[right]) || (!before(row[right], row[left]) && left < right);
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
  if (kernel.function == OpKind::kArgsort) return order_rows<int64_t>(operand, result, std::less());
  order_rows<double>(operand, result, [](double left, double right) {
    return left > right || (std::isnan(left) && !std::isnan(right));
  });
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
  int64_t end = 0;
  int64_t group = 0;
  for (const int64_t rows : integers_of(kernel.operands[2])) {
    const int64_t first = end;
    add_rows(kernel, end, rows, left.extents()[0], "the operand");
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
  const int64_t members = std::ssize(kernel.operands) - 2;
  const std::vector<int64_t> counts = integers_of(kernel.operands[members]);
  if (counts != integers_of(kernel.operands.back())) {
    fail(kernel, fmt::format("member {} has other counts than member 0", kernel.start),
         FaultKind::kCollectiveMismatch);
  }
  const int64_t width = result.count() / result.extents()[0];
  int64_t filled = 0;
  for (int64_t sender = 0; sender < members; ++sender) {
    const HostTensor& sent = host_of(kernel.operands[sender]);
    int64_t end = 0;
    for (int64_t receiver = 0; receiver <= kernel.start; ++receiver) {
      add_rows(kernel, end, counts[sender * members + receiver], sent.extents()[0], "the operand");
    }
    const int64_t rows = counts[sender * members + kernel.start];
    add_rows(kernel, filled, rows, result.extents()[0], "the bound");
    result.copy((filled - rows) * width, sent, (end - rows) * width, rows * width);
  }
}

}  // namespace shardproof::sim::cpu
