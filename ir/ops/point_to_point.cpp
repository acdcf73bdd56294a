// Ops that pass a tensor from one rank to another.
#include <fmt/core.h>

#include "ir/ops/families.h"

namespace shardproof::ops {
namespace {

Term peer(Scope& scope, const Op& op, const Expr& expr) {
  const Term rank = scope.integer(expr);
  scope.require(scope.module().has_rank(rank), op.location, [&] {
    return fmt::format("{} names rank {}, which no mesh has", op_def(op.kind).name,
                       to_string(rank));
  });
  return rank;
}

void send(Scope& scope, Call& call) {
  const Op& op = *call.op;
  call.result = operand_type(scope, op);
  call.destinations = {peer(scope, op, op.get<Expr>("to"))};
}

void recv(Scope& scope, Call& call) {
  const Op& op = *call.op;
  call.source = peer(scope, op, op.get<Expr>("from"));
  call.result = {op.get<DType>("dtype"), shape_attribute(scope, op)};
}

void permute(Scope& scope, Call& call) {
  const Op& op = *call.op;
  call.result = operand_type(scope, op);
  const auto is_caller = [&](const Expr& expr) {
    return scope.decide(equal(scope.integer(expr), scope.rank()), op.location);
  };
  const auto& pairs = op.get<std::vector<Expr>>("pairs");
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    if (is_caller(pairs[i])) call.destinations.push_back(peer(scope, op, pairs[i + 1]));
    if (is_caller(pairs[i + 1])) {
      scope.require(!call.source, op.location, [&] {
        return fmt::format("permute: two pairs end at rank {}", to_string(scope.rank()));
      });
      call.source = peer(scope, op, pairs[i]);
    }
  }
}

}  // namespace

std::vector<OpDef> point_to_point_ops() {
  return {
      {.kind = OpKind::kPermute,
       .name = "permute",
       .attributes = {{"pairs", AttributeForm::kPairList}},
       .effect = Effect::kPointToPoint,
       .shape_rule = permute},
      {.kind = OpKind::kSend,
       .name = "send",
       .attributes = {{"to"}},
       .effect = Effect::kPointToPoint,
       .has_result = false,
       .shape_rule = send},
      {.kind = OpKind::kRecv,
       .name = "recv",
       .operands = OperandForm::kNone,
       .attributes = {{"from"},
                      {"shape", AttributeForm::kIntegerList},
                      {"dtype", AttributeForm::kDType}},
       .effect = Effect::kPointToPoint,
       .shape_rule = recv},
  };
}

}  // namespace shardproof::ops
