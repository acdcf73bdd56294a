#include "verify/parity/baseline.h"

#include <algorithm>
#include <cmath>

#include "verify/parity/distance.h"

namespace shardproof::parity {
namespace {

// Of the baseline's own error in one run, and of the largest in the nudged runs.
constexpr double kTimesOneRun = 8;
constexpr double kTimesNudgedRuns = 3;
constexpr uint64_t kNudgedRuns = 16;
// A tolerance is at least this many steps of the tensor's dtype, and this share of its magnitude.
constexpr double kLeastSteps = 2;
constexpr double kLeastShare = 1e-12;

// Moves each float by about a step of `precision`, so that all later rounding falls anew.
Tensor nudged(const Tensor& tensor, DType precision, uint64_t stream) {
  if (!is_float(tensor->type.dtype)) return tensor;
  std::vector<double> values = runtime::as_doubles(sim::host_of(tensor));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] *= 1 + epsilon_of(precision) * (static_cast<double>(sim::mix(stream, i) % 3) - 1);
  }
  HostTensor moved(tensor->type);
  moved.write(0, std::span<const double>(values));
  return sim::on_cpu(std::move(moved));
}

}  // namespace

DType narrowest_float(const Function& function) {
  DType narrowest = DType::kF64;
  const auto consider = [&](DType dtype) {
    if (epsilon_of(dtype) > epsilon_of(narrowest)) narrowest = dtype;
  };
  for (const TensorType& type : function.argument_types) consider(type.dtype);
  for_each_op(function.body, [&](const Op& op) {
    if (const auto* dtype = op.find<DType>("dtype")) consider(*dtype);
    if (const auto* type = op.find<TensorType>("type")) consider(type->dtype);
  });
  return narrowest;
}

double epsilon_of(DType dtype) {
  return is_float(dtype) ? std::ldexp(1, 1 - significant_bits(dtype)) : 0;
}

Baseline::Baseline(WholeStep& own, WholeStep& other, bool is_f64, Tensors arguments)
    : own_(own),
      other_(other),
      is_f64_(is_f64),
      arguments_(std::move(arguments)),
      first_{own.run(arguments_, choices_.recorder())} {
  // In f64 the least tolerance nearly always does.
  if (!is_f64)
    first_.other =
        other.run(arguments_, choices_.replayer(epsilon_of(narrowest_float(own.func()))));
}

double Baseline::noise(const Pair& pair, const Choice& choose) const {
  if (!pair.other) return 0;
  const double apart = distance(runtime::as_doubles(sim::host_of(choose(pair.own))),
                                runtime::as_doubles(sim::host_of(choose(*pair.other))))
                           .largest;
  if (std::isinf(apart)) return 0;
  return is_f64_ ? apart * epsilon_of(DType::kF64) / epsilon_of(DType::kF32) : apart;
}

double Baseline::tolerance(const Choice& choose, double error, bool may_look_again) {
  const HostTensor& value = sim::host_of(choose(first_.own));
  const double least =
      is_float(value.dtype()) ? std::max(kLeastSteps * epsilon_of(value.dtype()), kLeastShare) : 0;
  double tolerance =
      std::max(least * magnitude(runtime::as_doubles(value)), kTimesOneRun * noise(first_, choose));
  if (error <= tolerance || (!may_look_again && nudged_.empty())) return tolerance;
  const DType precision = narrowest_float((is_f64_ ? other_ : own_).func());
  while (nudged_.size() < kNudgedRuns) {
    Tensors arguments = arguments_;
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i] = nudged(arguments[i], precision, sim::mix(nudged_.size(), i));
    const sim::TopKHook replay = choices_.replayer(epsilon_of(precision));
    nudged_.push_back({own_.run(arguments, replay), other_.run(arguments, replay)});
  }
  for (const Pair& pair : nudged_)
    tolerance = std::max(tolerance, kTimesNudgedRuns * noise(pair, choose));
  return tolerance;
}

}  // namespace shardproof::parity
