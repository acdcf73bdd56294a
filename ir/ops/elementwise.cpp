// Ops whose result at an index depends on their operands at that index alone.
#include <fmt/core.h>

#include "ir/ops/families.h"

namespace shardproof::ops {
namespace {

// The last two operands: tensors of one type, or a tensor and a number. That type is the result's.
void pair_up(Scope& scope, Call& call) {
  const Op& op = *call.op;
  const size_t first = op.operands.size() - 2;
  for (size_t i = first; i < first + 2; ++i) {
    if (const std::optional<Scalar> scalar = scope.scalar_value(op.operands[i], op.location)) {
      call.scalar = *scalar;
      call.scalar_operand = i;
    }
  }
  call.result = operand_type(scope, op, call.scalar_operand == first ? first + 1 : first);
  if (call.scalar.literal != nullptr) {
    require_representable(scope, op, *call.scalar.literal, call.result.dtype);
  } else if (!call.scalar_operand) {
    const LocalType& right = operand_type(scope, op, first + 1);
    scope.require(Formula(right.dtype == call.result.dtype) & equal(right.shape, call.result.shape),
                  op.location, [&] {
                    return fmt::format("{} needs operands of one type, but has {} and {}",
                                       op_def(op.kind).name, to_string(call.result),
                                       to_string(right));
                  });
  }
}

void arithmetic(Scope& scope, Call& call) {
  const Op& op = *call.op;
  pair_up(scope, call);
  scope.require(
      call.result.dtype != DType::kBool || (op.kind != OpKind::kSub && op.kind != OpKind::kDiv),
      op.location, [&] { return fmt::format("{} is not defined on bool", op_def(op.kind).name); });
}

void cast(Scope& scope, Call& call) {
  call.result = {call.op->get<DType>("dtype"), operand_type(scope, *call.op).shape};
}

void compare(Scope& scope, Call& call) {
  pair_up(scope, call);
  call.result.dtype = DType::kBool;
}

void choose(Scope& scope, Call& call) {
  const Op& op = *call.op;
  pair_up(scope, call);
  const LocalType& condition = operand_type(scope, op);
  scope.require(
      Formula(condition.dtype == DType::kBool) & equal(condition.shape, call.result.shape),
      op.location, [&] {
        return fmt::format("select needs the condition {}, not {}",
                           to_string(LocalType{DType::kBool, call.result.shape}),
                           to_string(condition));
      });
}

void real_function(Scope& scope, Call& call) {
  require_float(scope, *call.op);
  call.result = operand_type(scope, *call.op);
}

void draw(Scope& scope, Call& call) {
  require_integer(scope, *call.op);
  call.result = {DType::kF32, operand_type(scope, *call.op).shape};
}

OpDef function_op(OpKind kind, std::string_view name) {
  return {.kind = kind, .name = name, .shape_rule = real_function};
}

OpDef comparison_op(OpKind kind, std::string_view name) {
  return {.kind = kind, .name = name, .operands = OperandForm::kArithmetic, .shape_rule = compare};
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
      function_op(OpKind::kExp, "exp"),
      function_op(OpKind::kLog, "log"),
      function_op(OpKind::kSqrt, "sqrt"),
      function_op(OpKind::kTanh, "tanh"),
      function_op(OpKind::kSigmoid, "sigmoid"),
      function_op(OpKind::kSin, "sin"),
      function_op(OpKind::kCos, "cos"),
      function_op(OpKind::kErf, "erf"),
      comparison_op(OpKind::kLess, "less"),
      comparison_op(OpKind::kLessEqual, "less_equal"),
      comparison_op(OpKind::kEqual, "equal"),
      comparison_op(OpKind::kNotEqual, "not_equal"),
      comparison_op(OpKind::kGreater, "greater"),
      comparison_op(OpKind::kGreaterEqual, "greater_equal"),
      {.kind = OpKind::kSelect,
       .name = "select",
       .operands = OperandForm::kChoice,
       .shape_rule = choose},
      {.kind = OpKind::kRandom, .name = "random", .shape_rule = draw},
  };
}

}  // namespace shardproof::ops
