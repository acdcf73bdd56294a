#include "ir/op.h"

namespace shardproof {

void for_each_op(const Region& region, const std::function<void(const Op&)>& visit) {
  for (const Op& op : region.ops) {
    visit(op);
    for (const Region& inner : op.regions) for_each_op(inner, visit);
  }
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

}  // namespace shardproof
