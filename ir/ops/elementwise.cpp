// Ops whose result at an index depends on their operands at that index alone.
#include <fmt/core.h>

#include "ir/ops/families.h"

namespace shardproof::ops {
namespace {

void arithmetic(Scope& scope, Call& call) {
  const Op& op = *call.op;
  for (size_t i = 0; i < 2; ++i) {
    if (const std::optional<Scalar> scalar = scope.scalar_value(op.operands[i], op.location)) {
      call.scalar = *scalar;
      call.scalar_operand = i;
    }
  }
  call.result = operand_type(scope, op, call.scalar_operand == 0 ? 1 : 0);
  if (call.scalar.literal != nullptr) {
    require_representable(scope, op, *call.scalar.literal, call.result.dtype);
  } else if (!call.scalar_operand) {
    const LocalType& right = operand_type(scope, op, 1);
    scope.require(Formula(right.dtype == call.result.dtype) & equal(right.shape, call.result.shape),
                  op.location, [&] {
                    return fmt::format("{} needs operands of one type, but has {} and {}",
                                       op_def(op.kind).name, to_string(call.result),
                                       to_string(right));
                  });
  }
  scope.require(
      call.result.dtype != DType::kBool || (op.kind != OpKind::kSub && op.kind != OpKind::kDiv),
      op.location, [&] { return fmt::format("{} is not defined on bool", op_def(op.kind).name); });
}

void cast(Scope& scope, Call& call) {
  call.result = {call.op->get<DType>("dtype"), operand_type(scope, *call.op).shape};
}

OpDef arithmetic_op(OpKind kind, std::string_view name) {
  return {
      .kind = kind, .name = name, .operands = OperandForm::kArithmetic, .shape_rule = arithmetic};
}

}  // namespace

std::vector<OpDef> elementwise_ops() {
  return {
      arithmetic_op(OpKind::kAdd, "add"),
      arithmetic_op(OpKind::kSub, "sub"),
      arithmetic_op(OpKind::kMul, "mul"),
      arithmetic_op(OpKind::kDiv, "div"),
      arithmetic_op(OpKind::kMaximum, "maximum"),
      arithmetic_op(OpKind::kMinimum, "minimum"),
      {.kind = OpKind::kCast,
       .name = "cast",
       .attributes = {{"dtype", AttributeForm::kDType}},
       .shape_rule = cast},
  };
}

}  // namespace shardproof::ops
