#include "ir/passes/partition.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ir/arith/checked.h"
#include "ir/clone.h"
#include "ir/dead_code.h"
#include "ir/ops/op_def.h"
#include "ir/passes/binding.h"
#include "ir/passes/reshard.h"
#include "ir/passes/reshard_memo.h"
#include "ir/passes/sharded_op.h"

namespace shardproof {
namespace passes {
namespace {

using Bindings = std::vector<Binding>;

void append(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

// Walks a func and appends its per-rank form. A func's integers are the same on every rank, so all
// ranks take the same branches.
class Partitioner {
 public:
  Partitioner(const Module& module, const Function& func, Function& plan)
      : func_(func),
        builder_(module, plan, meshes_of(module, func), assumptions_of(module, func)),
        bindings_(func.values.size()),
        home_mesh_(meshes_of(module, func).at(0)),
        plan_values_([&](ValueId value) {
          return plan.add_value(func.values[value].kind, func.values[value].name);
        }) {}

  void run() {
    for (size_t i = 0; i < func_.body.arguments.size(); ++i) {
      const ValueId argument = func_.body.arguments[i];
      const ValueId shard = builder_.plan().add_value(ValueKind::kTensor, name_of(argument));
      builder_.plan().body.arguments.push_back(shard);
      bindings_[argument] = {shard, placement_of(builder_, func_.argument_types[i])};
    }
    walk(func_.body);
  }

 private:
  const std::string& name_of(ValueId value) const { return func_.values[value].name; }
  ValueId next_value() { return static_cast<ValueId>(builder_.plan().values.size()); }

  const Binding& use(ValueId value, Location location) const {
    const Binding& binding = bindings_[value];
    if (!binding.id || (func_.values[value].kind == ValueKind::kTensor && !binding.placement)) {
      throw InputError(location, fmt::format("cannot partition this: {} is not bound here, or its "
                                             "dtype or number of dims depends on the path",
                                             name_of(value)));
    }
    return binding;
  }

  Int integer(const Expr& expr) {
    return builder_.integer(expr, [&](const ExprNode& node) {
      const Binding& binding = use(static_cast<ValueId>(node.number), node.location);
      if (node.kind == ExprKind::kValue) return *binding.integer;
      return extent_at(builder_, *binding.placement, integer(node.operands[0]));
    });
  }

  Expr translated(const Expr& expr) {
    if (!is_condition(expr->kind)) return integer(expr).expr();
    ExprNode node = *expr;
    for (Expr& operand : node.operands) operand = translated(operand);
    return Expr(std::move(node));
  }

  std::vector<NamedAttribute> translated(std::vector<NamedAttribute> attributes) {
    Op holder{.attributes = std::move(attributes)};
    rewrite_exprs(holder, [&](const Expr& expr) { return translated(expr); });
    return holder.attributes;
  }

  Evaluate evaluator() {
    return [this](const Expr& expr) { return integer(expr); };
  }

  // Returns what the region yields, which is nothing usable if it returns.
  Bindings walk(const Region& region) {
    const size_t remembered = memo_.count();
    bool returns = false;
    for (const Op& op : region.ops) {
      builder_.set_location(op.location);
      try {
        lower(op);
      } catch (const checked::Overflow& overflow) {
        throw InputError(op.location, overflow.what());
      }
      returns = op.kind == OpKind::kReturn;
      if (returns) break;
    }
    memo_.forget_after(remembered);
    Bindings yields;
    for (const ValueId yield : region.yields)
      yields.push_back(returns ? Binding() : bindings_[yield]);
    return yields;
  }

  void lower(const Op& op) {
    if (op.local_mesh && op.kind != OpKind::kToLocal) return copy_plan_op(op);
    switch (op.kind) {
      case OpKind::kAbsent:
        return;
      case OpKind::kLet:
      case OpKind::kNumber:
        return lower_scalar(op);
      case OpKind::kIf:
        return lower_if(op);
      case OpKind::kFor:
        return lower_for(op);
      case OpKind::kReturn:
        return lower_return(op);
      case OpKind::kAnnotate:
      case OpKind::kReshard:
      case OpKind::kToLocal:
      case OpKind::kLayoutLike:
      case OpKind::kShard:
      case OpKind::kUnshard:
        return lower_reshard(op);
      case OpKind::kFromLocal:
        return lower_from_local(op);
      default:
        return lower_local(op);
    }
  }

  void lower_scalar(const Op& op) {
    const ValueId result = op.results[0];
    Binding& binding = bindings_[result];
    binding.id = builder_.emit(op.kind, name_of(result), {}, translated(op.attributes),
                               func_.values[result].kind);
    if (op.kind == OpKind::kLet) {
      binding.integer = builder_.held_in(*binding.id, integer(op.get<Expr>("value")));
    }
  }

  void lower_return(const Op& op) {
    Values results;
    for (const ValueId operand : op.operands) results.push_back(*use(operand, op.location).id);
    builder_.append({.kind = OpKind::kReturn, .operands = results});
  }

  Placement target_of(const Op& op, const Placement& operand) {
    if (op.kind == OpKind::kShard || op.kind == OpKind::kUnshard)
      return hinted(builder_, op, operand, evaluator());
    const auto* type = op.find<TensorType>("type");
    Placement to = type != nullptr ? placement_of(builder_, *type)
                                   : *use(op.operands[1], op.location).placement;
    if (operand.dims.size() != to.dims.size()) {
      throw InputError(op.location, "the value and its type differ in their number of dims");
    }
    if (type != nullptr) return to;
    to.partials.clear();
    return placed_like(to, operand);
  }

  void lower_reshard(const Op& op) {
    const Binding& operand = use(op.operands[0], op.location);
    const Placement to = target_of(op, *operand.placement);
    Placement from = placed_like(*operand.placement, to);
    from.dtype = operand.placement->dtype;
    const std::string& name = name_of(op.results[0]);
    const ValueId first_new = next_value();
    ValueId result = memo_.reshard(builder_, *operand.id, from, to);
    if (result >= first_new && !name.empty()) builder_.plan().values[result].name = name;
    if (op.has("label")) result = builder_.emit(OpKind::kAnnotate, name, {result}, op.attributes);
    bindings_[op.results[0]] = {result, to};
    if (op.kind == OpKind::kToLocal) plan_values_.map(op.results[0], result);
  }

  // The annotation checks the shape that the called plan has returned.
  void lower_from_local(const Op& op) {
    bindings_[op.results[0]] = {builder_.emit(OpKind::kAnnotate, name_of(op.results[0]),
                                              {plan_values_.value(op.operands[0])}, op.attributes),
                                placement_of(builder_, op.get<TensorType>("type"))};
  }

  void copy_plan_op(const Op& op) {
    const auto copy = [&] {
      const Op copied = plan_values_.op(op);
      builder_.append(copied);
      return copied.results;
    };
    const Values results =
        op.kind == OpKind::kNumber ? copy() : builder_.on_mesh(*op.local_mesh, copy);
    for (size_t i = 0; i < results.size(); ++i) plan_values_.map(op.results[i], results[i]);
  }

  ValueId placed(const Binding& binding, const Placement& wanted, bool for_shape_alone) {
    if (!for_shape_alone || binding.placement->partials.empty()) {
      return memo_.reshard(builder_, *binding.id, *binding.placement, wanted);
    }
    // An addend has the shape of the sum.
    Placement held = *binding.placement;
    held.partials.clear();
    return reshard(builder_, *binding.id, held, wanted);
  }

  void lower_local(const Op& op) {
    std::vector<Placement> held;
    for (const ValueId operand : op.operands) {
      const Binding& binding = use(operand, op.location);
      if (binding.placement) held.push_back(*binding.placement);
    }
    const OpSharding sharding = choose_sharding(builder_, op, held, home_mesh_, evaluator());
    Op local{.kind = op.kind, .attributes = translated(op.attributes)};
    auto wanted = sharding.operands.begin();
    for (const ValueId operand : op.operands) {
      const Binding& binding = bindings_[operand];
      const bool is_model = sharding.signature.model == local.operands.size();
      local.operands.push_back(binding.placement ? placed(binding, *wanted++, is_model)
                                                 : *binding.id);
    }
    const Values result = builder_.on_mesh(sharding.result.mesh, [&] {
      return Values{emit_on_shards(builder_, local, sharding, name_of(op.results[0]))};
    });
    bindings_[op.results[0]] = {result[0], sharding.result};
  }

  Values leave(const std::vector<Join>& joins, const Bindings& bindings) {
    Values values;
    for (size_t i = 0; i < joins.size(); ++i) append(values, joins[i].leave(builder_, bindings[i]));
    return values;
  }

  void finish_region(Region& region, const std::vector<Join>& joins, const Bindings& yields) {
    const bool returns = !region.ops.empty() && region.ops.back().kind == OpKind::kReturn;
    const auto last = std::ssize(region.ops) - 1;
    builder_.extend(region, [&] { return leave(joins, yields); });
    // A return stays the last op of its region.
    if (returns)
      std::rotate(region.ops.begin() + last, region.ops.begin() + last + 1, region.ops.end());
  }

  void append_joined(const Op& op, Op lowered, const std::vector<Join>& joins) {
    for (size_t i = 0; i < joins.size(); ++i) {
      const Values results = joins[i].declare(builder_);
      append(lowered.results, results);
      bindings_[op.results[i]] = joins[i].enter(builder_, results);
    }
    builder_.append(std::move(lowered));
  }

  void lower_if(const Op& op) {
    Op lowered{.kind = OpKind::kIf, .attributes = translated(op.attributes)};
    const ValueId first_inner = next_value();
    std::vector<Bindings> yields;
    for (const Region& region : op.regions) {
      lowered.regions.push_back(builder_.region([&] {
        yields.push_back(walk(region));
        return Values{};
      }));
      yields.back().resize(op.results.size());
    }
    std::vector<Join> joins;
    for (size_t i = 0; i < op.results.size(); ++i) {
      joins.emplace_back(func_.values[op.results[i]], yields[0][i], yields[1][i], first_inner);
    }
    builder_.set_location(op.location);
    for (size_t i = 0; i < 2; ++i) finish_region(lowered.regions[i], joins, yields[i]);
    append_joined(op, std::move(lowered), joins);
  }

  // Carried tensors are first taken to keep their shapes. If one does not, the loop is done again.
  void lower_for(const Op& op) {
    if (try_for(op)) return;
    if (!changes_shapes_.insert(&op).second || !try_for(op)) {
      throw InputError(op.location,
                       "cannot partition a loop that changes a value's dtype or number of dims");
    }
  }

  bool try_for(const Op& op) {
    const Region& body = op.regions[0];
    const ValueId first_inner = next_value();
    Bindings initial;
    std::vector<Join> joins;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Value& value = func_.values[op.results[i]];
      Binding reduced = initial.emplace_back(bindings_[op.operands[i]]);
      // A carried addend would be reduced and split again in every round.
      if (reduced.placement) reduced.placement->partials.clear();
      joins.push_back(changes_shapes_.contains(&op) ? Join(value, reduced)
                                                    : Join(value, reduced, {}, first_inner));
    }
    Region step{{builder_.plan().add_value(ValueKind::kInteger, name_of(body.arguments[0]))}};
    std::vector<Values> carried;
    Bindings yields;
    builder_.extend(step, [&] {
      bindings_[body.arguments[0]] = {step.arguments[0], {}, builder_.unknown(step.arguments[0])};
      for (size_t i = 0; i < joins.size(); ++i) {
        carried.push_back(joins[i].declare(builder_));
        bindings_[body.arguments[i + 1]] = joins[i].enter(builder_, carried[i]);
      }
      yields = walk(body);
      return Values{};
    });
    yields.resize(joins.size());
    for (size_t i = 0; i < joins.size(); ++i) {
      if (!joins[i].admits(yields[i])) return false;
      if (!initial[i].placement && yields[i].placement) {
        // The loop is the first to bind it.
        joins[i] = Join(func_.values[op.results[i]], yields[i], {}, first_inner);
        carried[i] = joins[i].declare(builder_);
      }
      append(step.arguments, carried[i]);
    }
    builder_.set_location(op.location);
    finish_region(step, joins, yields);
    append_joined(op,
                  {OpKind::kFor, {}, leave(joins, initial), {}, translated(op.attributes), {step}},
                  joins);
    return true;
  }

  const Function& func_;
  Builder builder_;
  Bindings bindings_;
  // Where an op with no operand puts its result.
  size_t home_mesh_;
  // Of the plans that the func calls.
  Cloner plan_values_;
  ReshardMemo memo_;
  std::set<const Op*> changes_shapes_;
};

}  // namespace
}  // namespace passes

Function partition(const Module& module, const Function& func) {
  Function plan{.name = func.name + "_plan",
                .location = func.location,
                .argument_types = func.argument_types,
                .result_types = func.result_types,
                .implements = static_cast<size_t>(&func - module.functions.data())};
  while (module.find(plan.name) != nullptr) plan.name += '_';
  passes::Partitioner(module, func.distributed ? *func.distributed : func, plan).run();
  // A planned collective is used on all of its ranks or on none. A message is used at one end only.
  remove_dead_code(plan, [](const Op& op) {
    const bool is_planned_collective =
        communicates(op.kind) && op_def(op.kind).effect == Effect::kCollective && !op.local_mesh;
    return op.has("label") || (communicates(op.kind) && !is_planned_collective);
  });
  return plan;
}

}  // namespace shardproof
