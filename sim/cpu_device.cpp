#include "sim/cpu_device.h"

#include <algorithm>
#include <cmath>

#include "sim/cpu_arithmetic.h"
#include "sim/exact.h"

namespace shardproof::sim {
namespace {

const HostTensor& host_of(const Tensor& tensor) { return CpuTensor::of(tensor).host; }

// How many elements one step along `dim` passes. The tensor must not be empty.
int64_t stride_of(const HostTensor& tensor, size_t dim) {
  int64_t stride = 1;
  for (size_t i = dim + 1; i < tensor.extents().size(); ++i) stride *= tensor.extents()[i];
  return stride;
}

void copy_slice(const Kernel& kernel, HostTensor& result) {
  const HostTensor& whole = host_of(kernel.operands[0]);
  const int64_t stride = stride_of(result, kernel.dim);
  const int64_t taken = result.extents()[kernel.dim] * stride;
  for (int64_t row = 0; row * taken < result.count(); ++row) {
    result.copy(row * taken, whole, (row * whole.extents()[kernel.dim] + kernel.start) * stride,
                taken);
  }
}

void copy_pieces(const Kernel& kernel, HostTensor& result) {
  const int64_t stride = stride_of(result, kernel.dim);
  for (int64_t row = 0, filled = 0; filled < result.count(); ++row) {
    for (const Tensor& piece : kernel.operands) {
      const int64_t length = piece->extent(kernel.dim) * stride;
      result.copy(filled, host_of(piece), row * length, length);
      filled += length;
    }
  }
}

// Returns the slack of the constant.
double fill(const Kernel& kernel, HostTensor& result) {
  const Exact value = exact_of(kernel.scalar, result.dtype());
  const Cell cell = cell_of(value, result.dtype());
  for (int64_t i = 0; i < result.count(); ++i) result.set(i, cell);
  return same(exact_of(cell), value) ? 0 : rounding_slack(runtime::as_double(cell), result.dtype());
}

// Two values that differ by rounding alone can lie a whole step of the new dtype apart afterwards.
double slack_after_cast(const CpuTensor& operand, const HostTensor& result) {
  if (operand.slack == 0 || fits_in(operand.type.dtype, result.dtype())) return operand.slack;
  if (!is_float(result.dtype())) return HUGE_VAL;
  double step = 0;
  for (int64_t i = 0; i < result.count(); ++i) {
    if (!std::isfinite(runtime::as_double(operand.host.at(i)))) continue;
    step = std::max(step, rounding_slack(runtime::as_double(result.at(i)), result.dtype()));
  }
  return operand.slack + step;
}

Tensor own(HostTensor host, double slack = 0) {
  return std::make_shared<CpuTensor>(std::move(host), slack);
}

}  // namespace

Tensor CpuDevice::launch(Kernel kernel) {
  if (kernel.kind == KernelKind::kDeliver) return kernel.operands[0];
  if (kernel.kind == KernelKind::kEmpty) return own(junk(kernel.result));
  double slack = 0;
  for (const Tensor& operand : kernel.operands)
    slack = std::max(slack, CpuTensor::of(operand).slack);
  if (kernel.kind == KernelKind::kTranspose) {
    return own(runtime::transposed(host_of(kernel.operands[0]), kernel.perm), slack);
  }
  if (kernel.kind == KernelKind::kCast) {
    HostTensor result = runtime::converted(host_of(kernel.operands[0]), kernel.result.dtype);
    slack = slack_after_cast(CpuTensor::of(kernel.operands[0]), result);
    return own(std::move(result), slack);
  }
  HostTensor result(kernel.result);
  if (result.count() == 0) return own(std::move(result));
  switch (kernel.kind) {
    case KernelKind::kSlice:
      copy_slice(kernel, result);
      break;
    case KernelKind::kConcat:
      copy_pieces(kernel, result);
      break;
    case KernelKind::kReshape:
      result.copy(0, host_of(kernel.operands[0]), 0, result.count());
      break;
    case KernelKind::kFill:
      slack = fill(kernel, result);
      break;
    default:
      slack = combine_into(result, kernel, garbage_++);
  }
  return own(std::move(result), slack);
}

Loader CpuDevice::loader(const Function& plan, const Inputs& inputs) {
  return [this, &plan, &inputs](size_t argument, const Shard& shard) {
    const TensorType& type = plan.argument_types[argument];
    const LocalType local{type.dtype, shard.shape()};
    HostTensor tensor = type.split == SplitRule::kPadded ? junk(local) : HostTensor(local);
    inputs.fill(tensor, argument, shard);
    return own(std::move(tensor));
  };
}

HostTensor CpuDevice::junk(const LocalType& type) {
  HostTensor tensor(type);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    garbage_ = mix(garbage_, 0);
    const auto bits = static_cast<int64_t>(type.dtype == DType::kBool ? garbage_ % 2 : garbage_);
    tensor.set(i, is_float(type.dtype) ? Cell(std::nan("")) : Cell(bits));
  }
  return tensor;
}

}  // namespace shardproof::sim
