#include "ir/expand/activity.h"

#include <algorithm>

#include "ir/ops/op_def.h"

namespace shardproof::expand {

void Activity::add(ValueId value) {
  if (emitter_.is_float(value)) active_.insert(value);
}

void Activity::spread(const std::vector<Op>& ops) {
  // Loops and messages carry activity back to earlier ops.
  for (size_t before = SIZE_MAX; before != active_.size() + (sends_active_ ? 1 : 0);) {
    before = active_.size() + (sends_active_ ? 1 : 0);
    for (const Op& op : ops) visit(op);
  }
}

void Activity::visit(const Op& op) {
  if (op.kind == OpKind::kWithGradient) {
    for (const Op& inner : op.regions[0].ops) visit(inner);
  }
  if (op.regions.empty() || op.kind == OpKind::kWithGradient) {
    // The last operand of these gives only a shape or a layout.
    const bool has_model = op.kind == OpKind::kExpandAs || op.kind == OpKind::kScatterAs ||
                           op.kind == OpKind::kLayoutLike || op.has("mesh");
    const size_t first = op.kind == OpKind::kWithGradient ? op.results.size() : 0;
    const bool reads_active = std::any_of(op.operands.begin() + static_cast<ptrdiff_t>(first),
                                          op.operands.end() - (has_model ? 1 : 0),
                                          [&](ValueId each) { return contains(each); });
    sends_active_ |= reads_active && (op.kind == OpKind::kSend || op.kind == OpKind::kPermute);
    if (reads_active || (op.kind == OpKind::kRecv && sends_active_)) {
      for (const ValueId result : op.results) add(result);
    }
    return;
  }
  for (const Region& region : op.regions) {
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (!contains(op.operands[i]) && !contains(region.yields[i])) continue;
      add(region.arguments[i + 1]);
      add(op.results[i]);
    }
    for (const Op& inner : region.ops) visit(inner);
    for (size_t i = 0; i < region.yields.size(); ++i) {
      if (contains(region.yields[i])) add(op.results[i]);
    }
  }
}

}  // namespace shardproof::expand
