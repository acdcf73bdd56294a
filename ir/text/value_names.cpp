#include "ir/text/value_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "ir/text/lexer.h"

namespace shardproof::text {

ValueNames::ValueNames(const Module& module, const Function& function)
    : function_(function), facts_(function.values.size()) {
  for (const Param& param : module.params) taken_.insert(param.name);
  for (const Size& size : module.sizes) taken_.insert(size.name);
  for (ValueId value = 0; value < facts_.size(); ++value) facts_[value].owner = value;
  survey(function.body);
  share_names(function.body);
}

const std::string& ValueNames::name(ValueId value) {
  const Value& named = function_.values[owner(value)];
  std::string& chosen = facts_[owner(value)].name;
  if (chosen.empty()) {
    chosen = fresh(!named.name.empty() ? named.name : named.kind == ValueKind::kTensor ? "t" : "n");
  }
  return chosen;
}

std::string ValueNames::fresh(std::string base) {
  std::ranges::replace_if(base, std::not_fn(is_name_character), '_');
  if (std::isdigit(base[0]) != 0) base.insert(0, "t");
  std::string candidate = base;
  while (is_reserved(candidate) || !taken_.insert(candidate).second) {
    const size_t suffix = ++last_suffix_[base] + 1;
    candidate = fmt::format("{}{}{}", base, base.size() > 1 ? "_" : "", suffix);
  }
  return candidate;
}

void ValueNames::survey(const Region& region) {
  const auto use = [&](ValueId value) {
    ++facts_[value].uses;
    facts_[value].last_use_step = step_;
  };
  for (const Op& op : region.ops) {
    ++step_;
    std::ranges::for_each(op.operands, use);
    for_each_read(op, use);
    for (const ValueId result : op.results) {
      facts_[result].definition = &op;
      facts_[result].definition_step = step_;
      facts_[result].region = &region;
    }
    for (const Region& inner : op.regions) survey(inner);
  }
  ++step_;
  std::ranges::for_each(region.yields, use);
}

bool ValueNames::can_be_renamed(ValueId value, const Region& region) const {
  const Facts& facts = facts_[value];
  return facts.region == &region && facts.owner == value &&
         facts.definition->kind != OpKind::kAbsent && facts.definition->kind != OpKind::kNumber;
}

// Goes from last to first, so that a result has its owner before anything takes its name.
void ValueNames::share_names(const Region& region) {
  for (auto op = region.ops.rbegin(); op != region.ops.rend(); ++op) {
    if (op->kind == OpKind::kFor) share_loop_names(*op, region);
    for (const Region& inner : op->regions) {
      const size_t count = std::min(inner.yields.size(), op->results.size());
      for (size_t i = 0; op->kind != OpKind::kFor && i < count; ++i) {
        if (can_be_renamed(inner.yields[i], inner)) {
          facts_[inner.yields[i]].owner = owner(op->results[i]);
        }
      }
      share_names(inner);
    }
  }
}

void ValueNames::share_loop_names(const Op& loop, const Region& around) {
  const Region& body = loop.regions[0];
  for (size_t i = 0; i < loop.results.size(); ++i) {
    const ValueId shared = owner(loop.results[i]);
    Facts& carried = facts_[body.arguments[i + 1]];
    carried.owner = shared;
    // A name that the result has itself borrowed may still be in use before the loop.
    const ValueId first = loop.operands[i];
    if (shared == loop.results[i] && use_count(first) == 1 && can_be_renamed(first, around)) {
      facts_[first].owner = shared;
    }
    if (i >= body.yields.size() || !can_be_renamed(body.yields[i], body)) continue;
    Facts& next = facts_[body.yields[i]];
    // A plain op reads before it binds, while an op with regions may bind first.
    const size_t first_safe_step =
        carried.last_use_step + (next.definition->regions.empty() ? 0 : 1);
    if (next.definition_step >= first_safe_step) next.owner = shared;
  }
}

}  // namespace shardproof::text
