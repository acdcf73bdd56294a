#include "sim/audit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/ops/op_def.h"
#include "sim/cpu_device.h"
#include "sim/distance.h"
#include "sim/local_transport.h"
#include "sim/shape_device.h"

namespace shardproof::sim {
namespace {

template <class AnyStep, class Visit>
void for_each_given(AnyStep& step, const Visit& visit) {
  if (step.operand) visit(step.operand);
  if (step.counts) visit(step.counts);
  for (auto& send : step.sends) visit(send.payload);
}

bool reduces_floats(const Step& step) {
  return step.collective && is_float(step.operand->type.dtype) &&
         (step.collective->op->kind == OpKind::kAllReduce ||
          step.collective->op->kind == OpKind::kReduceScatter);
}

// Reduced, these bound every partial result. A product may leave the range in either direction, so
// a small factor counts as its inverse.
Tensor magnitudes_of(const Tensor& tensor, ReduceOp op) {
  std::vector<double> numbers = runtime::as_doubles(host_of(tensor));
  for (double& number : numbers) {
    number = std::abs(number);
    if (op == ReduceOp::kProd) number = number == 0 ? 1 : std::max(number, 1 / number);
  }
  HostTensor made(DType::kF64, host_of(tensor).extents());
  made.write(0, std::span<const double>(numbers));
  return on_cpu(std::move(made));
}

bool is_within_rounding(const Call& call, double wanted, double actual, double bound) {
  // Junk is NaN, and NCCL's maximum and minimum pass over a NaN.
  if (std::isnan(wanted) || wanted == actual) return true;
  if (call.reduce == ReduceOp::kMax || call.reduce == ReduceOp::kMin) return false;
  const DType dtype = call.result.dtype;
  const auto members = static_cast<double>(call.group.size);
  const double least_normal = std::ldexp(1, 1 - max_exponent(dtype));
  const double steps = members * epsilon_of(dtype);
  if (call.reduce == ReduceOp::kProd)
    return !(bound * least_normal < 1) || std::abs(wanted - actual) <= steps * std::abs(wanted);
  // An average is a sum first.
  const double largest = call.reduce == ReduceOp::kAvg ? bound * members : bound;
  const bool may_overflow = !(largest < std::ldexp(1, max_exponent(dtype)));
  return may_overflow || std::abs(wanted - actual) <= steps * std::max(bound, least_normal);
}

// Drives two simulated transports in step: one on the recorded tensors, and one on magnitudes.
class Auditor final : public runtime::Transport {
 public:
  Auditor(const Module& module, const Exchanges& record)
      : record_(record), values_(module, device_), bounds_(module, device_) {}

  void post(int64_t rank, const Step& step) override {
    Posted& posted = posted_[rank];
    posted.exchange = &record_.at(rank).at(posted.count++);
    posted.values = step;
    size_t next = 0;
    for_each_given(posted.values,
                   [&](Tensor& given) { given = posted.exchange->given.at(next++); });
    posted.bounds = posted.values;
    if (reduces_floats(step))
      posted.bounds.operand = magnitudes_of(posted.values.operand, step.collective->reduce);
    values_.post(rank, posted.values);
    bounds_.post(rank, posted.bounds);
  }

  void leave(int64_t rank, Location location) override {
    values_.leave(rank, location);
    bounds_.leave(rank, location);
  }

  std::optional<runtime::Completion> wait() override {
    std::optional<runtime::Completion> wanted = values_.wait();
    const std::optional<runtime::Completion> bounds = bounds_.wait();
    for (size_t i = 0; wanted && i < wanted->received.size(); ++i)
      compare(wanted->rank, i, host_of(wanted->received[i]), host_of(bounds->received[i]));
    return wanted;
  }

 private:
  struct Posted {
    size_t count = 0;
    const Exchange* exchange = nullptr;
    Step values;
    Step bounds;
  };

  void compare(int64_t rank, size_t index, const HostTensor& wanted, const HostTensor& bound) {
    const Step& step = posted_[rank].values;
    const HostTensor& actual = host_of(posted_[rank].exchange->received.at(index));
    if (runtime::same_bits(wanted, actual)) return;
    Index place(wanted.extents().size());
    for (int64_t i = 0; i < wanted.count(); ++i, runtime::next_index(place, wanted.extents())) {
      const double should = runtime::as_double(wanted.at(i));
      const double is = runtime::as_double(actual.at(i));
      if (std::equal(wanted.data(i), wanted.data(i + 1), actual.data(i))) continue;
      if (reduces_floats(step) &&
          is_within_rounding(*step.collective, should, is, runtime::as_double(bound.at(i))))
        continue;
      const Op& op = step.collective ? *step.collective->op : *step.receives[index].op;
      throw FaultError({.kind = FaultKind::kWrongValue,
                        .location = op.location,
                        .message = fmt::format(
                            "{} gave rank {} {} at [{}], where the simulator gives {} for the "
                            "same operands",
                            op_def(op.kind).name, rank, is, fmt::join(place, ", "), should),
                        .rank = rank});
    }
  }

  const Exchanges& record_;
  CpuDevice device_{0, false};
  LocalTransport values_;
  LocalTransport bounds_;
  std::map<int64_t, Posted> posted_;
};

}  // namespace

void RecordingTransport::post(int64_t rank, const Step& step) {
  Exchange& exchange = record_[rank].emplace_back();
  for_each_given(step, [&](const Tensor& given) {
    exchange.given.push_back(on_cpu(device_.download(given)));
  });
  inner_.post(rank, step);
}

std::optional<runtime::Completion> RecordingTransport::wait() {
  std::optional<runtime::Completion> completion = inner_.wait();
  if (!completion) return completion;
  for (const Tensor& received : completion->received)
    record_[completion->rank].back().received.push_back(on_cpu(device_.download(received)));
  return completion;
}

void audit(const Module& module, const Function& plan, const Sizes& sizes,
           const Exchanges& record) {
  ShapeDevice shapes;
  const Deadline never;
  Auditor auditor(module, record);
  runtime::run_ranks({module, sizes, shapes, never}, runtime::Program(plan), ranks_of(module, plan),
                     shapes.loader(plan), auditor);
}

}  // namespace shardproof::sim
