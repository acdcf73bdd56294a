#include "ir/clone.h"

namespace shardproof {

ValueId Cloner::value(ValueId from) const {
  const auto found = values_.find(from);
  return found == values_.end() ? from : found->second;
}

Expr Cloner::expr(const Expr& expr) const {
  if (!reads_value(expr->kind) && expr->operands.empty()) return expr;
  ExprNode node = *expr;
  if (reads_value(node.kind)) node.number = value(static_cast<ValueId>(node.number));
  for (Expr& operand : node.operands) operand = this->expr(operand);
  return Expr(std::move(node));
}

Op Cloner::op(const Op& op) {
  Op copy{op.kind,       op.location, op.operands,   op.results,
          op.attributes, {},          op.local_mesh, op.is_backward};
  for (ValueId& operand : copy.operands) operand = value(operand);
  rewrite_exprs(copy, [&](const Expr& each) { return expr(each); });
  for (const Region& inner : op.regions) copy.regions.push_back(region(inner));
  define(copy.results);
  return copy;
}

Region Cloner::region(const Region& region) {
  Region copy{.arguments = region.arguments};
  define(copy.arguments);
  for (const Op& each : region.ops) copy.ops.push_back(op(each));
  for (const ValueId yield : region.yields) copy.yields.push_back(value(yield));
  return copy;
}

void Cloner::define(std::vector<ValueId>& values) {
  for (ValueId& each : values) {
    const ValueId made = make_like_(each);
    if (made != each) map(each, made);
    each = made;
  }
}

}  // namespace shardproof
