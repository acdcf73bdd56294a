#include "ir/dead_code.h"

#include <algorithm>
#include <unordered_map>

namespace shardproof {
namespace {

// Whether the op's results are what its regions yield.
bool passes_on_yields(const Op& op) {
  return op.kind == OpKind::kIf || op.kind == OpKind::kFor || op.kind == OpKind::kBatch;
}

class Liveness {
 public:
  Liveness(const Function& function, const std::function<bool(const Op&)>& must_stay)
      : sources_(function.values.size()), is_used_(function.values.size()) {
    survey(function.body, nullptr);
    for_each_op(function.body, [&](const Op& op) {
      if (op.kind == OpKind::kReturn || must_stay(op)) keep(&op);
    });
    while (!pending_.empty()) {
      const ValueId value = pending_.back();
      pending_.pop_back();
      if (!is_used_[value]) use(value);
    }
  }

  void sweep(Region& region) const {
    std::vector<Op> kept;
    for (Op& op : region.ops) {
      if (!ops_.at(&op).is_kept) continue;
      for (Region& inner : op.regions) sweep(inner);
      if (passes_on_yields(op)) drop_unused_results(op);
      kept.push_back(std::move(op));
    }
    region.ops = std::move(kept);
  }

 private:
  struct Source {
    const Op* op = nullptr;
    size_t result = 0;
  };
  struct Place {
    const Op* parent = nullptr;
    bool is_kept = false;
  };

  void survey(const Region& region, const Op* parent) {
    for (const Op& op : region.ops) {
      ops_[&op].parent = parent;
      for (size_t i = 0; i < op.results.size(); ++i) {
        sources_[op.results[i]] = {&op, i};
        if (op.kind == OpKind::kFor) sources_[op.regions[0].arguments[i + 1]] = {&op, i};
      }
      for (const Region& inner : op.regions) survey(inner, &op);
    }
  }

  void keep(const Op* op) {
    for (; op != nullptr && !ops_.at(op).is_kept; op = ops_.at(op).parent) {
      ops_.at(op).is_kept = true;
      for_each_read(*op, [&](ValueId value) { pending_.push_back(value); });
      if (passes_on_yields(*op)) continue;
      std::ranges::copy(op->operands, back_inserter(pending_));
      for (const Region& inner : op->regions)
        std::ranges::copy(inner.yields, back_inserter(pending_));
    }
  }

  void use(ValueId value) {
    is_used_[value] = true;
    const auto [op, index] = sources_[value];
    keep(op);
    if (op == nullptr || !passes_on_yields(*op)) return;
    for (const Region& inner : op->regions) {
      if (index < inner.yields.size()) pending_.push_back(inner.yields[index]);
    }
    // A loop's result and its carried value stay or go together.
    if (op->kind == OpKind::kFor)
      pending_.insert(pending_.end(), {op->operands[index], op->results[index]});
  }

  void drop_unused_results(Op& op) const {
    const std::vector<ValueId> results = op.results;
    const auto keep_used = [&](std::vector<ValueId>& values, size_t first) {
      size_t kept = first;
      for (size_t i = first; i < values.size(); ++i) {
        if (is_used_[results[i - first]]) values[kept++] = values[i];
      }
      values.resize(kept);
    };
    keep_used(op.results, 0);
    keep_used(op.operands, 0);
    if (op.kind == OpKind::kFor) keep_used(op.regions[0].arguments, 1);
    for (Region& inner : op.regions) keep_used(inner.yields, 0);
  }

  std::vector<Source> sources_;
  std::vector<bool> is_used_;
  std::unordered_map<const Op*, Place> ops_;
  std::vector<ValueId> pending_;
};

}  // namespace

void remove_dead_code(Function& function, const std::function<bool(const Op&)>& must_stay) {
  Liveness(function, must_stay).sweep(function.body);
}

}  // namespace shardproof
