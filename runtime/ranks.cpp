#include "runtime/ranks.h"

#include <fmt/core.h>

#include <utility>

namespace shardproof::runtime {
namespace {

void require_result_types(const Context& context, const Function& plan, int64_t rank,
                          const Returned& returned) {
  SizeScope scope(context.module, context.sizes);
  for (size_t i = 0; i < plan.result_types.size(); ++i) {
    const TensorType& type = plan.result_types[i];
    const std::optional<int64_t> position = context.module.meshes[type.mesh].position_of(rank);
    if (!position) continue;
    const LocalType wanted{type.dtype, scope.shard(type, *position).shape()};
    const Tensor& actual = returned.results[i];
    if (actual && actual->type.dtype == wanted.dtype && actual->type.shape == wanted.shape)
      continue;
    throw FaultError({.kind = FaultKind::kWrongShape,
                      .location = returned.location,
                      .message = fmt::format(
                          "rank {} returns {}, but its shard of {} is {}", rank,
                          actual ? to_string(actual->type) : "nothing",
                          plan.result_types.size() > 1 ? fmt::format("result {}", i) : "the result",
                          to_string(wanted)),
                      .rank = rank});
  }
}

}  // namespace

std::vector<Tensor> load_arguments(const Context& context, const Function& plan, int64_t rank,
                                   const Loader& load) {
  SizeScope scope(context.module, context.sizes);
  std::vector<Tensor> arguments(plan.argument_types.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TensorType& type = plan.argument_types[i];
    if (const auto position = context.module.meshes[type.mesh].position_of(rank)) {
      arguments[i] = load(i, scope.shard(type, *position));
    }
  }
  return arguments;
}

Outcome run_ranks(const Context& context, const Program& plan, const std::vector<int64_t>& ranks,
                  const Loader& load, Transport& transport) {
  std::map<int64_t, Interpreter> running;
  Outcome outcome;
  const auto resume = [&](int64_t rank, Interpreter& interpreter) {
    if (const Step* step = interpreter.advance()) return transport.post(rank, *step);
    Returned& returned = outcome[rank] = {interpreter.results(), interpreter.ended_at()};
    returned.results.resize(plan.function.result_types.size());
    transport.leave(rank, returned.location);
    running.erase(rank);
  };
  for (const int64_t rank : ranks) {
    const auto entry = running.try_emplace(running.end(), rank, context, plan, rank,
                                           load_arguments(context, plan.function, rank, load));
    resume(rank, entry->second);
  }
  while (std::optional<Completion> completion = transport.wait()) {
    Interpreter& interpreter = running.at(completion->rank);
    interpreter.complete(std::exchange(completion->received, {}));
    resume(completion->rank, interpreter);
  }
  for (const auto& [rank, returned] : outcome) {
    require_result_types(context, plan.function, rank, returned);
  }
  return outcome;
}

}  // namespace shardproof::runtime
