#include "ir/passes/dead_code.h"

#include <algorithm>

#include "ir/ops/op_def.h"

namespace shardproof::passes {
namespace {

bool has_effect(const Op& op) {
  if (op.kind == OpKind::kReturn) return true;
  if (is_called_by_name(op.kind)) return communicates(op.kind);
  return std::ranges::any_of(
      op.regions, [](const Region& region) { return std::ranges::any_of(region.ops, has_effect); });
}

void drop_unused_results(Op& op, const std::vector<bool>& used) {
  for (ptrdiff_t i = std::ssize(op.results); i-- > 0;) {
    if (used[op.results[i]]) continue;
    op.results.erase(op.results.begin() + i);
    for (Region& region : op.regions) region.yields.erase(region.yields.begin() + i);
  }
}

void sweep(Region& region, std::vector<bool>& used) {
  const auto mark_node = [&](const ExprNode& node) {
    if (node.kind == ExprKind::kValue || node.kind == ExprKind::kDim) used[node.number] = true;
  };
  for (const ValueId yield : region.yields) used[yield] = true;
  std::vector<Op> kept;
  for (auto op = region.ops.rbegin(); op != region.ops.rend(); ++op) {
    const auto is_used = [&](ValueId result) { return used[result]; };
    if (std::ranges::none_of(op->results, is_used) && !has_effect(*op)) continue;
    if (op->kind == OpKind::kIf || op->kind == OpKind::kBatch) drop_unused_results(*op, used);
    for (Region& inner : op->regions) sweep(inner, used);
    for (const ValueId operand : op->operands) used[operand] = true;
    for_each_expr(*op, [&](const Expr& expr) { for_each_node(expr, mark_node); });
    kept.push_back(std::move(*op));
  }
  std::ranges::reverse(kept);
  region.ops = std::move(kept);
}

}  // namespace

void remove_dead_code(Function& function) {
  std::vector<bool> used(function.values.size());
  sweep(function.body, used);
}

}  // namespace shardproof::passes
