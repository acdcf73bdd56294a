// Ops that choose experts for tokens, and work on rows that are sorted by expert.
#include <fmt/core.h>

#include "ir/ops/families.h"

namespace shardproof::ops {
namespace {

void argsort(Scope& scope, Call& call) {
  const Op& op = *call.op;
  require_integer(scope, op);
  call.result = {DType::kI64, operand_type(scope, op).shape};
  call.dim = scope.dimension(Expr::constant(-1), operand_type(scope, op), op.location);
}

void top_k(Scope& scope, Call& call) {
  const Op& op = *call.op;
  require_float(scope, op);
  const LocalType& scores = operand_type(scope, op);
  call.dim = scope.dimension(Expr::constant(-1), scores, op.location);
  const Term count = scope.integer(op.get<Expr>("k"));
  scope.require(less_equal(0, count) & less_equal(count, scores.shape.back()), op.location, [&] {
    return fmt::format("top_k: k={} is not within the last dim of {}", to_string(count),
                       to_string(scores));
  });
  call.result = {DType::kI64, scores.shape};
  call.result.shape.back() = count;
}

enum Factor : uint8_t { kRow, kGroup, kIn, kOut, kFactorCount };

Signature grouped_signature(const SignatureQuery& query) {
  const Factors by_group{kGroup, kIn, kOut};
  const Factors products{kRow, kOut};
  const bool is_outer = query.op.kind == OpKind::kGroupedOuter;
  if (query.dims != std::vector<size_t>{2, is_outer ? 2U : 3U, 1}) {
    query.refuse(fmt::format("the operands must have 2, {} and 1 dims", is_outer ? 2 : 3));
  }
  return {.operands = {{kRow, kIn}, is_outer ? products : by_group, {kGroup}},
          .result = is_outer ? by_group : products,
          .factor_count = kFactorCount,
          .whole = {kRow, kGroup}};
}

void grouped(Scope& scope, Call& call) {
  require_like_floats(scope, *call.op);
  require_integer(scope, *call.op, 2);
  follow_signature(scope, call);
}

OpDef grouped_op(OpKind kind, std::string_view name) {
  return {.kind = kind,
          .name = name,
          .operands = OperandForm::kThreeTensors,
          .shape_rule = grouped,
          .signature = grouped_signature};
}

}  // namespace

std::vector<OpDef> routing_ops() {
  return {
      {.kind = OpKind::kTopK, .name = "top_k", .attributes = {{"k"}}, .shape_rule = top_k},
      {.kind = OpKind::kArgsort, .name = "argsort", .shape_rule = argsort},
      grouped_op(OpKind::kGroupedMatmul, "grouped_matmul"),
      grouped_op(OpKind::kGroupedOuter, "grouped_outer"),
  };
}

}  // namespace shardproof::ops
