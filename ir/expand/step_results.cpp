#include "ir/expand/step_results.h"

#include <fmt/core.h>

namespace shardproof::expand {
namespace {

// The loss and the gradients keep their dtypes, so that they are compared as they were computed.
std::vector<TensorType> result_types(Emitter& emitter, const Training& training, const Op& written,
                                     const Values& results) {
  const Function& step = emitter.function();
  const std::vector<size_t> weights = training.arguments(Role::kWeight);
  const Form loss = emitter.form(results[Training::kLoss]);
  if (loss.dims > 0 || !is_float(loss.dtype)) {
    throw InputError(written.location,
                     fmt::format("the loss must be a float scalar, not {} with {} dims",
                                 name_of(loss.dtype), loss.dims));
  }
  std::vector<TensorType> types{{.dtype = loss.dtype,
                                 .mesh = step.argument_types[weights[0]].mesh,
                                 .location = written.location}};
  for (const size_t weight : weights) {
    const DType dtype = emitter.form(results[types.size()]).dtype;
    types.emplace_back(step.argument_types[weight]).dtype = dtype;
  }
  for (const size_t argument : training.carried()) types.push_back(step.argument_types[argument]);
  return types;
}

}  // namespace

Values step_results(Emitter& emitter, const Training& training, const Op& written,
                    const std::vector<Bundle>& returned) {
  Function& step = emitter.function();
  Bundle weights;
  for (const size_t weight : training.arguments(Role::kWeight)) {
    weights.fields.push_back(step.argument_name(weight));
  }
  // For each value after the loss, whether it has a tensor for each weight.
  const auto& shapes = written.get<std::vector<Expr>>("bundled");
  Values results{returned[0].single(written.location, "the loss")};
  for (size_t i = 1; i < returned.size(); ++i) {
    const Values more =
        returned[i].ordered_like(shapes[i - 1]->number != 0 ? weights : Bundle(), written.location);
    results.insert(results.end(), more.begin(), more.end());
  }
  if (step.view == View::kPlan) return results;
  step.result_types = result_types(emitter, training, written, results);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = emitter.emit(OpKind::kReshard, {results[i]}, {{"type", step.result_types[i]}});
  }
  return results;
}

}  // namespace shardproof::expand
