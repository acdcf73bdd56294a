#include "ir/text/inline_local.h"

#include "ir/text/inline_typed.h"

namespace shardproof::text {
namespace {

using Values = std::vector<ValueId>;

Op crossing(OpKind kind, Values operands, size_t mesh, Location location) {
  return {kind,
          location,
          std::move(operands),
          {},
          {{"mesh", Expr::constant(static_cast<int64_t>(mesh))}}};
}

// A gradient block works on shards, each in the layout of its tensor.
void make_global(Region& gradient, Function& function, const Values& wholes, size_t mesh,
                 Location call, Location returned_at) {
  std::vector<Op> entry;
  for (ValueId& argument : gradient.arguments) {
    const ValueId shard = std::exchange(argument, function.add_value(ValueKind::kTensor));
    entry.emplace_back(crossing(OpKind::kToLocal, {argument, wholes[0]}, mesh, call)).results = {
        shard};
  }
  gradient.ops.insert(gradient.ops.begin(), entry.begin(), entry.end());
  mark_local(gradient.ops, mesh);
  for (size_t i = 0; i < std::min(gradient.yields.size(), wholes.size()); ++i) {
    const ValueId shard = std::exchange(gradient.yields[i], function.add_value(ValueKind::kTensor));
    gradient.ops.emplace_back(crossing(OpKind::kFromLocal, {shard, wholes[i]}, mesh, returned_at))
        .results = {gradient.yields[i]};
  }
}

}  // namespace

void mark_local(std::span<Op> ops, size_t mesh) {
  for (Op& op : ops) {
    op.local_mesh = mesh;
    for (Region& region : op.regions) mark_local(region.ops, mesh);
  }
}

Values inline_local(CallLowering& caller, BodyContext context, const syntax::Function& def,
                    std::vector<Passed> arguments, size_t mesh, Location call) {
  std::vector<Op>& ops = caller.position().region->ops;
  const size_t first = ops.size();
  Values wholes;
  for (Passed& argument : arguments) {
    if (context.function.values[argument.value].kind != ValueKind::kTensor) continue;
    wholes.push_back(argument.value);
    argument.value =
        caller.emit(crossing(OpKind::kToLocal, {argument.value, argument.value}, mesh, call));
  }
  if (wholes.empty()) fail(call, "a local def needs a tensor argument");
  context.view = View::kPlan;
  Inlined inlined = lower_called(def, context, caller.position(), arguments);
  mark_local(std::span(ops).subspan(first), mesh);
  for (ValueId& result : inlined.results)
    result =
        caller.emit(crossing(OpKind::kFromLocal, {result, wholes[0]}, mesh, inlined.returned_at));
  if (inlined.gradient)
    make_global(*inlined.gradient, context.function, wholes, mesh, call,
                inlined.gradient_returned_at);
  return with_declared_gradient(caller, std::move(inlined), wholes);
}

}  // namespace shardproof::text
