#include "sim/cpu_arithmetic.h"

#include <algorithm>
#include <cmath>

#include "sim/cpu_device.h"
#include "sim/exact.h"

namespace shardproof::sim {
namespace {

struct Rounded {
  double value = 0;
  double slack = 0;
};

// A tensor, or the number that stands in for one.
struct Operand {
  const CpuTensor* tensor = nullptr;
  Cell number;

  Cell at(int64_t element) const { return tensor != nullptr ? tensor->host.at(element) : number; }
  Rounded real_at(int64_t element) const {
    return {std::get<double>(at(element)), tensor != nullptr ? tensor->slack : 0};
  }
};

std::vector<Operand> operands_of(const Kernel& kernel) {
  std::vector<Operand> operands;
  for (const Tensor& tensor : kernel.operands) operands.push_back({&CpuTensor::of(tensor)});
  if (kernel.scalar_operand) {
    // A number keeps its precision: 100000 divides an f16 tensor, though it is no f16.
    const DType dtype = is_float(kernel.result.dtype) ? DType::kF64 : kernel.result.dtype;
    operands.insert(operands.begin() + static_cast<ptrdiff_t>(*kernel.scalar_operand),
                    {.number = cell_of(exact_of(kernel.scalar, dtype), dtype)});
  }
  return operands;
}

Rounded before_rounding(Combiner combiner, Rounded left, Rounded right) {
  switch (combiner) {
    case Combiner::kSub:
      return {left.value - right.value, left.slack + right.slack};
    case Combiner::kMul:
      return {left.value * right.value,
              left.slack * std::abs(right.value) + right.slack * std::abs(left.value)};
    case Combiner::kDiv: {
      const double quotient = left.value / right.value;
      return {quotient, (left.slack + right.slack * std::abs(quotient)) / std::abs(right.value)};
    }
    default:
      return {left.value + right.value, left.slack + right.slack};
  }
}

Rounded combine_reals(Combiner combiner, Rounded left, Rounded right, DType dtype) {
  const double inherited = std::max(left.slack, right.slack);
  // Unlike NCCL's, a maximum keeps NaN, so that junk cannot hide in one.
  if (std::isnan(left.value) || std::isnan(right.value)) return {std::nan(""), inherited};
  const bool chooses = combiner == Combiner::kMax || combiner == Combiner::kMin;
  const bool takes_right = (left.value < right.value) == (combiner == Combiner::kMax);
  const Rounded exact = chooses ? Rounded{takes_right ? right.value : left.value, inherited}
                                : before_rounding(combiner, left, right);
  const double value = std::get<double>(runtime::convert(exact.value, dtype));
  const bool had_infinity = std::isinf(left.value) || std::isinf(right.value);
  if (chooses ? value == exact.value : had_infinity) return {value, inherited};
  const double slack = exact.slack + rounding_slack(value, dtype);
  return {value, std::isnan(slack) ? HUGE_VAL : slack};
}

int64_t combine_integers(Combiner combiner, int64_t left, int64_t right, uint64_t garbage) {
  const auto left_bits = static_cast<uint64_t>(left);
  const auto right_bits = static_cast<uint64_t>(right);
  switch (combiner) {
    case Combiner::kSub:
      return static_cast<int64_t>(left_bits - right_bits);
    case Combiner::kMul:
      return static_cast<int64_t>(left_bits * right_bits);
    case Combiner::kDiv:
      if (right == 0) return static_cast<int64_t>(mix(garbage, left_bits));
      return right == -1 ? static_cast<int64_t>(0 - left_bits) : left / right;
    case Combiner::kMax:
      return std::max(left, right);
    case Combiner::kMin:
      return std::min(left, right);
    default:
      return static_cast<int64_t>(left_bits + right_bits);
  }
}

Rounded fold_reals(Combiner combiner, const std::vector<Operand>& operands, int64_t element,
                   DType dtype) {
  Rounded total = operands[0].real_at(element);
  for (size_t i = 1; i < operands.size(); ++i) {
    total = combine_reals(combiner, total, operands[i].real_at(element), dtype);
  }
  if (combiner != Combiner::kAverage) return total;
  return combine_reals(Combiner::kDiv, total, {static_cast<double>(operands.size())}, dtype);
}

}  // namespace

double rounding_slack(double value, DType dtype) {
  // Below the smallest normal number, the steps stop shrinking.
  return std::max(std::abs(value), std::ldexp(1, 1 - max_exponent(dtype)));
}

double combine_into(HostTensor& result, const Kernel& kernel, uint64_t garbage) {
  const std::vector<Operand> operands = operands_of(kernel);
  double slack = 0;
  if (is_float(result.dtype())) {
    for (int64_t element = 0; element < result.count(); ++element) {
      const Rounded total = fold_reals(kernel.combiner, operands, element, result.dtype());
      result.set(element, total.value);
      slack = std::max(slack, total.slack);
    }
    return slack;
  }
  for (int64_t element = 0; element < result.count(); ++element) {
    int64_t total = std::get<int64_t>(operands[0].at(element));
    for (size_t i = 1; i < operands.size(); ++i) {
      total = combine_integers(kernel.combiner, total, std::get<int64_t>(operands[i].at(element)),
                               garbage);
    }
    result.set(element, total);
  }
  for (const Tensor& tensor : kernel.operands) slack = std::max(slack, CpuTensor::of(tensor).slack);
  return slack;
}

}  // namespace shardproof::sim
