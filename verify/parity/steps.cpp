#include "verify/parity/steps.h"

#include <algorithm>

#include "ir/clone.h"
#include "ir/dead_code.h"
#include "runtime/kernels.h"
#include "sim/local_transport.h"
#include "sim/shards.h"

namespace shardproof::parity {

WholeStep::WholeStep(const Module& module, Function func)
    : module_(module), func_(std::move(func)), program_(func_) {}

WholeResults WholeStep::run(Tensors arguments, sim::TopKHook hook) {
  device_.set_top_k_hook(std::move(hook));
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = runtime::cast(device_, arguments[i], func_.argument_types[i].dtype);
  WholeResults made;
  std::map<std::string, int64_t> passes;
  const auto watch = [&](std::optional<int64_t> /*rank*/, const Op& annotation,
                         const Tensor& value) {
    const auto& label = annotation.get<std::string>("label");
    if (annotation.has("recorded")) {
      const std::vector<double> values =
          value ? runtime::as_doubles(sim::host_of(value)) : std::vector<double>();
      std::vector<double>& sums = made.recorded[label];
      sums.resize(std::max(sums.size(), values.size()));
      std::ranges::transform(values, sums, sums.begin(), std::plus());
      return;
    }
    made.watched[made.watch_order.emplace_back(label, passes[label]++)] = value;
  };
  const Sizes sizes = module_.default_sizes();
  const Deadline never;
  made.results = sim::run_func({module_, sizes, device_, never, {}, watch}, program_, arguments);
  return made;
}

ShardedStep::ShardedStep(const Module& module, const Function& plan, sim::Backend* backend)
    : plan_(plan),
      backend_(backend),
      program_(plan),
      ranks_(ranks_of(module, plan)),
      sizes_(module.default_sizes()),
      context_{module, sizes_, device_, no_deadline_},
      definitions_(plan.values.size()) {
  for_each_op(plan.body, [&](const Op& op) {
    for (size_t i = 0; i < op.results.size(); ++i) definitions_[op.results[i]] = {&op, i};
    if (op.kind == OpKind::kReturn && !op.operands.empty()) last_return_ = &op;
  });
}

Location ShardedStep::made_at(ValueId value) const {
  const auto [op, index] = definitions_[value];
  if (op == nullptr) return plan_.location;
  if (op->kind == OpKind::kAnnotate)
    return definitions_[op->operands[0]].first != nullptr ? made_at(op->operands[0]) : op->location;
  for (const Region& region : op->regions) {
    const Op* inner = definitions_[region.yields[index]].first;
    if (inner != nullptr && inner->kind != OpKind::kAbsent) return made_at(region.yields[index]);
  }
  return op->location;
}

Distributed ShardedStep::distribute(size_t argument, const Tensor& whole) {
  const TensorType& type = plan_.argument_types[argument];
  const Mesh& mesh = context_.module.meshes[type.mesh];
  SizeScope scope(context_.module, sizes_);
  Distributed made{&type};
  for (int64_t position = 0; position < mesh.size(); ++position) {
    const int64_t first = sim::first_replica(type, mesh, position);
    made.by_rank[mesh.ranks()[position]] =
        first < position ? made.by_rank.at(mesh.ranks()[first])
                         : sim::shard_from(device_, whole, scope.shard(type, position));
  }
  return made;
}

RankResults ShardedStep::run(const std::vector<Distributed>& arguments, sim::RunOptions options) {
  RankResults made;
  std::map<std::pair<int64_t, std::string>, int64_t> passes;
  options.watcher = [&](std::optional<int64_t> rank, const Op& annotation, const Tensor& value) {
    const auto& label = annotation.get<std::string>("label");
    Distributed& seen = made.watched[{label, passes[{*rank, label}]++}];
    if (seen.type == nullptr)
      seen = {&annotation.get<TensorType>("type"), made_at(annotation.results[0])};
    if (value) seen.by_rank[*rank] = value;
  };
  made.results = results_of(arguments, options);
  return made;
}

sim::Outcome ShardedStep::simulate(const sim::Loader& load, const sim::RunOptions& options) {
  device_.set_top_k_hook(options.choices != nullptr ? options.choices->replayer(options.epsilon)
                                                    : sim::TopKHook());
  sim::Context watching = context_;
  watching.watcher = options.watcher;
  sim::LocalTransport transport(context_.module, device_);
  return runtime::run_ranks(watching, program_, ranks_, load, transport);
}

std::vector<Distributed> ShardedStep::results_of(const std::vector<Distributed>& arguments,
                                                 const sim::RunOptions& options) {
  const auto load = [&](size_t argument, const Shard& shard) {
    const Mesh& mesh = context_.module.meshes[plan_.argument_types[argument].mesh];
    return arguments[argument].by_rank.at(mesh.ranks()[shard.position.number()]);
  };
  const auto start = Deadline::Clock::now();
  const sim::Outcome outcome =
      backend_ != nullptr ? backend_->run(load, options) : simulate(load, options);
  seconds_ = backend_ != nullptr
                 ? backend_->seconds()
                 : std::chrono::duration<double>(Deadline::Clock::now() - start).count();
  std::vector<Distributed> results;
  for (size_t i = 0; i < plan_.result_types.size(); ++i) {
    Distributed& result = results.emplace_back(
        Distributed{&plan_.result_types[i], made_at(last_return_->operands[i])});
    for (const int64_t rank : context_.module.meshes[result.type->mesh].ranks())
      result.by_rank[rank] = outcome.at(rank).results[i];
  }
  return results;
}

Function optimizer_of(Function train) {
  const auto first_carried = static_cast<ptrdiff_t>(train.training->first_carried());
  Cloner replaced;
  for (size_t i = Training::kFirstGradient; i < train.training->first_carried(); ++i) {
    // Each result is a reshard of what the train returns.
    const auto reshard = std::ranges::find(
        train.body.ops, std::vector{train.body.ops.back().operands[i]}, &Op::results);
    replaced.map(reshard->operands[0],
                 train.body.arguments.emplace_back(train.add_value(ValueKind::kTensor)));
    train.argument_types.push_back(train.result_types[i]);
  }
  train.body = replaced.region(train.body);
  std::vector<ValueId>& returned = train.body.ops.back().operands;
  returned.erase(returned.begin(), returned.begin() + first_carried);
  train.result_types.erase(train.result_types.begin(), train.result_types.begin() + first_carried);
  remove_dead_code(train, [](const Op& /*op*/) { return false; });
  return train;
}

}  // namespace shardproof::parity
