#include "ir/passes/partition.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ir/arith/checked.h"
#include "ir/passes/binding.h"
#include "ir/passes/dead_code.h"
#include "ir/passes/reshard.h"
#include "ir/passes/sharding_rules.h"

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
        bindings_(func.values.size()) {}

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
    for (NamedAttribute& attribute : attributes) {
      if (auto* expr = std::get_if<Expr>(&attribute.value)) *expr = translated(*expr);
      if (auto* list = std::get_if<std::vector<Expr>>(&attribute.value)) {
        for (Expr& item : *list) item = translated(item);
      }
    }
    return attributes;
  }

  // Returns what the region yields, which is nothing usable if it returns.
  Bindings walk(const Region& region) {
    for (const Op& op : region.ops) {
      builder_.set_location(op.location);
      try {
        lower(op);
      } catch (const checked::Overflow& overflow) {
        throw InputError(op.location, overflow.what());
      }
      if (op.kind == OpKind::kReturn) return Bindings(region.yields.size());
    }
    Bindings yields;
    for (const ValueId yield : region.yields) yields.push_back(bindings_[yield]);
    return yields;
  }

  void lower(const Op& op) {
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
        return lower_reshard(op);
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

  void lower_reshard(const Op& op) {
    const Binding& operand = use(op.operands[0], op.location);
    const Placement to = placement_of(builder_, op.get<TensorType>("type"));
    if (operand.placement->dims.size() != to.dims.size()) {
      throw InputError(op.location, "the value and its type differ in their number of dims");
    }
    Placement from = placed_like(*operand.placement, to);
    from.dtype = operand.placement->dtype;
    const ValueId first_new = next_value();
    const ValueId result = reshard(builder_, *operand.id, from, to);
    if (result >= first_new && !name_of(op.results[0]).empty()) {
      builder_.plan().values[result].name = name_of(op.results[0]);
    }
    bindings_[op.results[0]] = {result, to};
  }

  void lower_local(const Op& op) {
    std::vector<Placement> held;
    for (const ValueId operand : op.operands) {
      const Binding& binding = use(operand, op.location);
      if (binding.placement) held.push_back(*binding.placement);
    }
    const size_t home = held.empty() ? meshes_of(builder_.module(), func_).at(0) : held[0].mesh;
    const OpSharding sharding =
        choose_sharding(builder_, op, held, home, [&](const Expr& expr) { return integer(expr); });
    Values operands;
    auto wanted = sharding.operands.begin();
    for (const ValueId operand : op.operands) {
      const Binding& binding = bindings_[operand];
      operands.push_back(binding.placement
                             ? reshard(builder_, *binding.id, *binding.placement, *wanted++)
                             : *binding.id);
    }
    std::vector<NamedAttribute> attributes = translated(op.attributes);
    // Replicas must agree, which arbitrary values need not.
    if (op.kind == OpKind::kEmpty) attributes.insert(attributes.begin() + 1, {"value", Number{}});
    const OpKind kind = op.kind == OpKind::kEmpty ? OpKind::kFull : op.kind;
    const std::string& name = name_of(op.results[0]);
    const Values result = builder_.on_mesh(sharding.result.mesh, [&] {
      return Values{builder_.emit(kind, name, operands, attributes)};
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
      initial.push_back(bindings_[op.operands[i]]);
      joins.push_back(changes_shapes_.contains(&op) ? Join(value, initial[i])
                                                    : Join(value, initial[i], {}, first_inner));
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
  passes::Partitioner(module, func, plan).run();
  passes::remove_dead_code(plan);
  return plan;
}

}  // namespace shardproof
