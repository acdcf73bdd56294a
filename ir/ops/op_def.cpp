#include "ir/ops/op_def.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/arith/checked.h"
#include "ir/number_text.h"
#include "ir/ops/families.h"

namespace shardproof {
namespace {

void check_extents(const Op& annotation, Scope& scope) {
  LocalType actual;
  LocalType wanted;
  try {
    actual = ops::operand_type(scope, annotation);
    wanted.dtype = actual.dtype;
    for (const Expr& extent : annotation.get<std::vector<Expr>>("extents"))
      wanted.shape.push_back(scope.integer(extent));
  } catch (const FaultError&) {
    // An absent value may be passed on.
    return;
  }
  scope.require(
      equal(actual.shape, wanted.shape), annotation.location,
      [&] {
        return fmt::format("{}: it is {}, not {}", annotation.get<std::string>("rule"),
                           to_string(actual), to_string(wanted));
      },
      FaultKind::kWrongShape);
}

}  // namespace

std::span<const OpDef> all_op_defs() {
  static const std::vector<OpDef> defs = [] {
    std::vector<OpDef> all;
    for (const auto family :
         {ops::movement_ops, ops::elementwise_ops, ops::collective_ops, ops::point_to_point_ops,
          ops::reduction_ops, ops::indexing_ops, ops::routing_ops, ops::shorthand_ops}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    std::ranges::sort(all, {}, &OpDef::kind);
    return all;
  }();
  return defs;
}

const OpDef& op_def(OpKind kind) {
  if (!is_called_by_name(kind)) throw std::logic_error("a structural op has no OpDef");
  return all_op_defs()[static_cast<size_t>(kind) - static_cast<size_t>(OpKind::kReshard)];
}

bool communicates(OpKind kind) {
  return is_called_by_name(kind) && op_def(kind).effect != Effect::kLocal;
}

bool communicates(const Region& region) {
  bool found = false;
  for_each_op(region, [&](const Op& op) { found |= communicates(op.kind); });
  return found;
}

bool is_elementwise(OpKind kind) {
  return (kind >= OpKind::kAdd && kind <= OpKind::kCast) ||
         (kind >= OpKind::kExp && kind <= OpKind::kRandom);
}

Call resolve(const Op& op, Scope& scope) {
  Call call{.op = &op};
  try {
    op_def(op.kind).shape_rule(scope, call);
  } catch (const checked::Overflow&) {
    throw scope.overflow_error(op.location);
  }
  return call;
}

void check_annotation(const Op& op, View view, Scope& scope) {
  if (op.has("extents")) return check_extents(op, scope);
  if (!op.has("type")) return;
  const auto& type = op.get<TensorType>("type");
  LocalType wanted = scope.global_type(type);
  if (view == View::kPlan) {
    const Term position = scope.position(type.mesh);
    if (scope.decide(less(position, 0), op.location)) return;
    wanted.shape = scope.shard(type, position).shape();
  }
  const LocalType& actual = ops::operand_type(scope, op);
  scope.require(
      Formula(actual.dtype == wanted.dtype) & equal(actual.shape, wanted.shape), op.location,
      [&] {
        return fmt::format("the value is {}, but its annotation gives {}", to_string(actual),
                           to_string(wanted));
      },
      FaultKind::kWrongShape);
}

namespace ops {

const LocalType& operand_type(Scope& scope, const Op& op, size_t index) {
  return scope.type_of(op.operands[index], op.location);
}

Shape shape_attribute(Scope& scope, const Op& op) {
  Shape shape;
  for (const Expr& expr : op.get<std::vector<Expr>>("shape")) {
    const Term extent = scope.integer(expr);
    scope.require(less_equal(0, extent), op.location, [&] {
      return fmt::format("{}: the extent {} is negative", op_def(op.kind).name, to_string(extent));
    });
    shape.push_back(extent);
  }
  return shape;
}

Scalar value_attribute(Scope& scope, const Op& op, DType dtype) {
  if (const auto* literal = op.find<Number>("value")) {
    require_representable(scope, op, *literal, dtype);
    return {.literal = literal};
  }
  const auto* expr = op.find<Expr>("value");
  return {.integer = expr != nullptr ? scope.integer(*expr) : Term(0)};
}

void require_dtype(Scope& scope, const Op& op, size_t operand, bool fits, std::string_view wanted) {
  scope.require(fits, op.location, [&] {
    return fmt::format("{} needs {}, not {}", op_def(op.kind).name, wanted,
                       to_string(operand_type(scope, op, operand)));
  });
}

void require_float(Scope& scope, const Op& op, size_t operand) {
  require_dtype(scope, op, operand, is_float(operand_type(scope, op, operand).dtype), "floats");
}

void require_like_floats(Scope& scope, const Op& op) {
  require_float(scope, op);
  const DType dtype = operand_type(scope, op).dtype;
  require_dtype(scope, op, 1, operand_type(scope, op, 1).dtype == dtype,
                "two operands of one dtype");
}

void require_integer(Scope& scope, const Op& op, size_t operand) {
  const DType dtype = operand_type(scope, op, operand).dtype;
  require_dtype(scope, op, operand, dtype == DType::kI32 || dtype == DType::kI64, "integers");
}

void require_representable(Scope& scope, const Op& op, const Number& number, DType dtype) {
  scope.require(is_float(dtype) || !number.is_fraction(), op.location, [&] {
    return fmt::format("{}: {} is not a value of {}", op_def(op.kind).name, number_text(number),
                       name_of(dtype));
  });
}

}  // namespace ops
}  // namespace shardproof
