#include "runtime/blocks.h"

#include "runtime/kernels.h"

namespace shardproof::runtime {
namespace {

int64_t rows_before(const LocalType& type, size_t dim) {
  int64_t rows = 1;
  for (size_t i = 0; i < dim; ++i) rows *= type.shape[i].number();
  return rows;
}

Tensor swap_outer_dims(Device& device, const Tensor& tensor) {
  const Shape& shape = tensor->type.shape;
  return device.launch({.kind = KernelKind::kTranspose,
                        .result = {tensor->type.dtype, {shape[1], shape[0], shape[2]}},
                        .operands = {tensor},
                        .perm = {1, 0, 2}});
}

}  // namespace

int64_t count_of(const LocalType& type) { return element_count(type.shape).number(); }

Tensor packed(Device& device, const Tensor& whole, size_t dim, int64_t members) {
  const int64_t rows = rows_before(whole->type, dim);
  if (rows == 1) return whole;
  return swap_outer_dims(
      device, reshape(device, whole, {rows, members, count_of(whole->type) / rows / members}));
}

LocalType packed_type(const LocalType& whole, size_t dim, int64_t members) {
  const int64_t rows = rows_before(whole, dim);
  return {whole.dtype, {members, rows, count_of(whole) / rows / members}};
}

Tensor unpacked(Device& device, const Tensor& blocks, const LocalType& whole) {
  return reshape(device, blocks->extent(1) == 1 ? blocks : swap_outer_dims(device, blocks),
                 whole.shape);
}

}  // namespace shardproof::runtime
