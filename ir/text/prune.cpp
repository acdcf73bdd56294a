#include "ir/text/prune.h"

#include <vector>

namespace shardproof::text {
namespace {

// Which values are used, directly or by way of a yield that is.
std::vector<bool> used_values(const Function& function) {
  std::vector<ValueId> pending;
  std::vector<std::vector<ValueId>> sources(function.values.size());
  const std::function<void(const ExprNode&)> note_use = [&](const ExprNode& node) {
    if (node.kind == ExprKind::kValue || node.kind == ExprKind::kDim) {
      pending.push_back(static_cast<ValueId>(node.number));
    }
  };
  for_each_op(function.body, [&](const Op& op) {
    for_each_expr(op, [&](const Expr& expr) { for_each_node(expr, note_use); });
    if (op.regions.empty()) pending.insert(pending.end(), op.operands.begin(), op.operands.end());
    for (size_t i = 0; i < op.results.size(); ++i) {
      std::vector<ValueId>& from = sources[op.results[i]];
      for (const Region& region : op.regions) from.push_back(region.yields[i]);
      if (op.kind != OpKind::kFor) continue;
      // A loop's result and its carried value stay or go together.
      const ValueId carried = op.regions[0].arguments[i + 1];
      from.push_back(op.operands[i]);
      from.push_back(carried);
      sources[carried].push_back(op.results[i]);
    }
  });
  std::vector<bool> is_used(function.values.size());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (is_used[value]) continue;
    is_used[value] = true;
    pending.insert(pending.end(), sources[value].begin(), sources[value].end());
  }
  return is_used;
}

void prune(Region& region, const std::vector<bool>& is_used) {
  std::erase_if(region.ops, [&](const Op& op) {
    return op.kind == OpKind::kAbsent && !is_used[op.results[0]];
  });
  for (Op& op : region.ops) {
    if (op.regions.empty()) continue;
    const std::vector<ValueId> results = op.results;
    const auto keep_used = [&](std::vector<ValueId>& values, size_t first) {
      size_t kept = first;
      for (size_t i = 0; i < results.size(); ++i) {
        if (is_used[results[i]]) values[kept++] = values[first + i];
      }
      values.resize(kept);
    };
    keep_used(op.results, 0);
    if (op.kind == OpKind::kFor) {
      keep_used(op.operands, 0);
      keep_used(op.regions[0].arguments, 1);
    }
    for (Region& inner : op.regions) {
      keep_used(inner.yields, 0);
      prune(inner, is_used);
    }
  }
}

}  // namespace

void prune_unused_yields(Function& function) { prune(function.body, used_values(function)); }

}  // namespace shardproof::text
