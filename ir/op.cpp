#include "ir/op.h"

namespace shardproof {

void for_each_op(const Region& region, const std::function<void(const Op&)>& visit) {
  for (const Op& op : region.ops) {
    visit(op);
    for (const Region& inner : op.regions) for_each_op(inner, visit);
  }
}

bool holds_return(const Op& op) {
  bool found = false;
  for (const Region& region : op.regions) {
    for_each_op(region, [&](const Op& inner) { found |= inner.kind == OpKind::kReturn; });
  }
  return found;
}

void for_each_expr(const Op& op, const std::function<void(const Expr&)>& visit) {
  for (const NamedAttribute& attribute : op.attributes) {
    if (const auto* expr = std::get_if<Expr>(&attribute.value)) {
      visit(*expr);
    } else if (const auto* list = std::get_if<std::vector<Expr>>(&attribute.value)) {
      for (const Expr& item : *list) visit(item);
    } else if (const auto* type = std::get_if<TensorType>(&attribute.value)) {
      for (const Dimension& dim : type->dims) visit(dim.extent);
    }
  }
}

void for_each_read(const Op& op, const std::function<void(ValueId)>& visit) {
  for_each_expr(op, [&](const Expr& expr) {
    for_each_node(expr, [&](const ExprNode& node) {
      if (reads_value(node.kind)) visit(static_cast<ValueId>(node.number));
    });
  });
}

void rewrite_exprs(Op& op, const std::function<Expr(const Expr&)>& rewrite) {
  for (NamedAttribute& attribute : op.attributes) {
    if (auto* expr = std::get_if<Expr>(&attribute.value)) *expr = rewrite(*expr);
    if (auto* list = std::get_if<std::vector<Expr>>(&attribute.value)) {
      for (Expr& item : *list) item = rewrite(item);
    }
  }
}

}  // namespace shardproof
