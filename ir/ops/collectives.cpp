// Ops that every member of a group calls together.
#include <fmt/format.h>

#include <algorithm>

#include "ir/ops/families.h"

namespace shardproof::ops {
namespace {

Group listed_group(Scope& scope, const Op& op) {
  Group group;
  for (const Expr& expr : op.get<std::vector<Expr>>("group")) {
    const Term member = scope.integer(expr);
    scope.require(scope.module().has_rank(member), op.location, [&] {
      return fmt::format("the group names rank {}, which no mesh has", to_string(member));
    });
    group.listed.push_back(scope.pick(member, op.location));
  }
  std::vector<int64_t> sorted = group.listed;
  std::ranges::sort(sorted);
  const auto repeated = std::ranges::adjacent_find(sorted);
  scope.require(repeated == sorted.end(), op.location,
                [&] { return fmt::format("the group names rank {} twice", *repeated); });
  const int64_t caller = scope.pick(scope.rank(), op.location);
  const auto own = std::ranges::find(group.listed, caller);
  scope.require(own != group.listed.end(), op.location, [&] {
    return fmt::format("rank {} is not in its own group [{}]", caller,
                       fmt::join(group.listed, ", "));
  });
  group.size = std::ssize(group.listed);
  group.own_index = own - group.listed.begin();
  return group;
}

// What every collective starts with: its group, and a result like its operand.
void join(Scope& scope, Call& call) {
  const Op& op = *call.op;
  call.result = operand_type(scope, op);
  if (const auto* over = op.find<MeshAxes>("over")) {
    const Mesh& mesh = scope.module().meshes[over->mesh];
    const Term position = scope.position_within(over->mesh, op.location);
    call.group = {.over = over,
                  .size = mesh.extent(over->axes),
                  .own_index = mesh.index_along(position, over->axes)};
  } else {
    call.group = listed_group(scope, op);
  }
}

void split_evenly(Scope& scope, Call& call, size_t dim) {
  Term& extent = call.result.shape[dim];
  scope.require(divisible(extent, call.group.size), call.op->location, [&] {
    return fmt::format("{}: dim {} of {} does not divide among {} ranks",
                       op_def(call.op->kind).name, dim, to_string(call.result), call.group.size);
  });
  extent = floor_div(extent, call.group.size);
}

size_t dim_attribute(Scope& scope, const Call& call, std::string_view name) {
  return scope.dimension(call.op->get<Expr>(name), call.result, call.op->location);
}

void all_gather(Scope& scope, Call& call) {
  join(scope, call);
  call.dim = dim_attribute(scope, call, "dim");
  call.result.shape[call.dim] = call.result.shape[call.dim] * call.group.size;
}

void all_reduce(Scope& scope, Call& call) {
  join(scope, call);
  if (const auto* reduce = call.op->find<ReduceOp>("op")) call.reduce = *reduce;
  scope.require(
      call.reduce != ReduceOp::kAvg || is_float(call.result.dtype), call.op->location,
      [&] { return fmt::format("avg needs floats, not {}", name_of(call.result.dtype)); });
}

void reduce_scatter(Scope& scope, Call& call) {
  all_reduce(scope, call);
  call.dim = dim_attribute(scope, call, "dim");
  split_evenly(scope, call, call.dim);
}

void all_to_all(Scope& scope, Call& call) {
  join(scope, call);
  call.split_dim = dim_attribute(scope, call, "split_dim");
  call.dim = dim_attribute(scope, call, "concat_dim");
  split_evenly(scope, call, call.split_dim);
  call.result.shape[call.dim] = call.result.shape[call.dim] * call.group.size;
}

void broadcast(Scope& scope, Call& call) {
  join(scope, call);
  const Op& op = *call.op;
  const Term root = scope.integer(op.get<Expr>("root"));
  const auto describe = [&] {
    return fmt::format("broadcast: the root, rank {}, is not in the caller's group",
                       to_string(root));
  };
  if (const MeshAxes* over = call.group.over) {
    const Mesh& mesh = scope.module().meshes[over->mesh];
    scope.require(mesh.contains(root), op.location, describe);
    const Term position = mesh.position_of_member(root);
    call.root_index = mesh.index_along(position, over->axes);
    const Term member = mesh.moved_to(scope.position(over->mesh), over->axes, call.root_index);
    scope.require(equal(member, position), op.location, describe);
  } else {
    scope.require(scope.module().has_rank(root), op.location, describe);
    const std::vector<int64_t>& listed = call.group.listed;
    const auto found = std::ranges::find(listed, scope.pick(root, op.location));
    scope.require(found != listed.end(), op.location, describe);
    call.root_index = found - listed.begin();
  }
}

void shift(Scope& scope, Call& call) {
  join(scope, call);
  call.offset = floor_mod(scope.integer(call.op->get<Expr>("shift")), call.group.size);
}

void ragged_all_to_all(Scope& scope, Call& call) {
  join(scope, call);
  const Op& op = *call.op;
  require_integer(scope, op, 1);
  const LocalType& counts = operand_type(scope, op, 1);
  scope.require(equal(counts.shape, {call.group.size, call.group.size}), op.location, [&] {
    return fmt::format("ragged_all_to_all needs a count for each pair of {} ranks, not {}",
                       call.group.size, to_string(counts));
  });
  call.offset = scope.integer(op.get<Expr>("bound"));
  scope.require(less_equal(1, call.offset), op.location,
                [] { return "ragged_all_to_all: bound= must be at least 1"; });
  call.result.shape[scope.dimension(Expr::constant(0), call.result, op.location)] = call.offset;
}

OpDef collective(OpKind kind, std::string_view name, std::vector<AttributeDef> attributes,
                 void (*shape_rule)(Scope&, Call&)) {
  attributes.push_back({.name = "over", .form = AttributeForm::kAxes, .optional = true});
  attributes.push_back({.name = "group", .form = AttributeForm::kIntegerList, .optional = true});
  return {.kind = kind,
          .name = name,
          .attributes = std::move(attributes),
          .effect = Effect::kCollective,
          .shape_rule = shape_rule};
}

}  // namespace

std::vector<OpDef> collective_ops() {
  const AttributeDef reduce{.name = "op", .form = AttributeForm::kReduceOp, .optional = true};
  OpDef ragged =
      collective(OpKind::kRaggedAllToAll, "ragged_all_to_all", {{"bound"}}, ragged_all_to_all);
  ragged.operands = OperandForm::kTwoTensors;
  return {
      ragged,
      collective(OpKind::kAllGather, "all_gather", {{"dim"}}, all_gather),
      collective(OpKind::kAllReduce, "all_reduce", {reduce}, all_reduce),
      collective(OpKind::kReduceScatter, "reduce_scatter", {{"dim"}, reduce}, reduce_scatter),
      collective(OpKind::kAllToAll, "all_to_all", {{"split_dim"}, {"concat_dim"}}, all_to_all),
      collective(OpKind::kBroadcast, "broadcast", {{"root"}}, broadcast),
      collective(OpKind::kShift, "permute", {{"shift"}}, shift),
  };
}

}  // namespace shardproof::ops
