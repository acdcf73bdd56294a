#include "ir/expr.h"

namespace shardproof {

Expr::Expr(ExprNode node) : node_(std::make_shared<const ExprNode>(std::move(node))) {}

Expr Expr::constant(int64_t number, Location location) {
  return Expr({.kind = ExprKind::kConstant, .number = number, .location = location});
}

Expr Expr::apply(ExprKind kind, std::vector<Expr> operands, Location location) {
  return Expr({.kind = kind, .operands = std::move(operands), .location = location});
}

void for_each_node(const Expr& expr, const std::function<void(const ExprNode&)>& visit) {
  visit(*expr);
  for (const Expr& operand : expr->operands) for_each_node(operand, visit);
}

}  // namespace shardproof
