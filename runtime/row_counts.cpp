#include "runtime/row_counts.h"

#include <fmt/core.h>

#include "ir/fault.h"
#include "ir/ops/op_def.h"

namespace shardproof::runtime {
namespace {

std::vector<int64_t> integers_of(const HostTensor& tensor) {
  std::vector<int64_t> values(tensor.count());
  tensor.read(0, values);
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

}  // namespace

std::vector<RowStretch> rows_by_group(const Kernel& kernel, const HostTensor& counts) {
  std::vector<RowStretch> groups;
  int64_t end = 0;
  for (const int64_t rows : integers_of(counts)) {
    groups.push_back({end, rows});
    add_rows(kernel, end, rows, kernel.operands[0]->extent(0), "the operand");
  }
  return groups;
}

std::vector<RowStretch> rows_by_sender(const Kernel& kernel, const HostTensor& own_counts,
                                       const HostTensor& first_members_counts) {
  const int64_t members = std::ssize(kernel.operands) - 2;
  const std::vector<int64_t> counts = integers_of(own_counts);
  if (counts != integers_of(first_members_counts)) {
    fail(kernel, fmt::format("member {} has other counts than member 0", kernel.start),
         FaultKind::kCollectiveMismatch);
  }
  std::vector<RowStretch> arriving;
  int64_t filled = 0;
  for (int64_t sender = 0; sender < members; ++sender) {
    int64_t end = 0;
    for (int64_t receiver = 0; receiver <= kernel.start; ++receiver) {
      add_rows(kernel, end, counts[sender * members + receiver], kernel.operands[sender]->extent(0),
               "the operand");
    }
    const int64_t rows = counts[sender * members + kernel.start];
    add_rows(kernel, filled, rows, kernel.result.shape[0].number(), "the bound");
    arriving.push_back({end - rows, rows});
  }
  return arriving;
}

}  // namespace shardproof::runtime
