#include "ir/expand/grad_targets.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/expand/activity.h"

namespace shardproof::expand {
namespace {

std::optional<size_t> index_in(const Values& values, ValueId value) {
  const auto found = std::ranges::find(values, value);
  return found == values.end() ? std::nullopt : std::optional<size_t>(found - values.begin());
}

const Op* maker_in(const Region& region, ValueId value) {
  const auto found = std::ranges::find_if(
      region.ops, [&](const Op& op) { return index_in(op.results, value).has_value(); });
  return found == region.ops.end() ? nullptr : &*found;
}

class TargetCheck {
 public:
  TargetCheck(Emitter& emitter, const Op& grad, std::span<const Block> blocks)
      : emitter_(emitter), grad_(grad), blocks_(blocks) {}

  void run() const {
    const Values targets(grad_.operands.begin() + 1, grad_.operands.end());
    // Of those from outside the grad's block, only the function's arguments depend on nothing.
    Values from_outside = targets;
    std::erase_if(from_outside, [&](ValueId target) {
      return index_in(blocks_.front().region->arguments, target) ||
             maker_in(*blocks_.back().region, target) != nullptr;
    });
    for (const ValueId target : targets) {
      const Block& home = home_of(target);
      for (const ValueId companion : companions_of(target, home)) {
        if (!feeds_loss(companion, home)) continue;
        fail(
            fmt::format("grad cannot follow {0} into the block that binds it, where {1} is made "
                        "from it; make {1} beside the grad",
                        name_of(target), name_of(companion)));
      }
      if (from_outside.empty()) continue;
      const Activity dependents = made_from({target}, *home.region);
      for (const ValueId other : from_outside) {
        // What a loop carries is older than the values of its body, and each is a tensor of its
        // own.
        if (other == target || index_in(home.region->arguments, other)) continue;
        if (!dependents.contains(other) || !feeds_loss(other, home)) continue;
        fail(
            fmt::format("grad follows only its own block, but {} comes from outside it and "
                        "depends on {}",
                        name_of(other), name_of(target)));
      }
    }
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(grad_.location, message);
  }

  std::string name_of(ValueId value) const {
    const std::string& name = emitter_.function().values[value].name;
    return name.empty() ? "a value" : name;
  }

  const Block& home_of(ValueId value) const {
    const auto found = std::ranges::find_if(blocks_, [&](const Block& block) {
      return index_in(block.region->arguments, value) || maker_in(*block.region, value) != nullptr;
    });
    return found == blocks_.end() ? blocks_.front() : *found;
  }

  Activity made_from(const Values& sources, const Region& region) const {
    Activity activity(emitter_);
    for (const ValueId source : sources) activity.add(source);
    activity.spread(region.ops);
    return activity;
  }

  bool feeds_loss(ValueId value, const Block& block) const {
    return made_from({value}, *block.region).contains(grad_.operands[0]);
  }

  // Which other results the op's regions make from what they yield as result `index`.
  std::vector<size_t> results_made_from(const Op& op, size_t index) const {
    std::vector<size_t> made;
    if (op.kind == OpKind::kWithGradient) return made;
    for (const Region& region : op.regions) {
      if (index >= region.yields.size() || maker_in(region, region.yields[index]) == nullptr)
        continue;
      Values sources = companions_of(region.yields[index], {nullptr, &region});
      sources.push_back(region.yields[index]);
      const Activity dependents = made_from(sources, region);
      for (size_t other = 0; other < region.yields.size(); ++other) {
        if (other != index && dependents.contains(region.yields[other])) made.push_back(other);
      }
    }
    return made;
  }

  // The values that leave a block or enter a loop's round together with `value`, and were made from
  // it before that. No op leads from it to them.
  Values companions_of(ValueId value, const Block& home) const {
    Values companions;
    if (const Op* maker = maker_in(*home.region, value)) {
      for (const size_t other : results_made_from(*maker, *index_in(maker->results, value)))
        companions.push_back(maker->results[other]);
      return companions;
    }
    const Values& at_top = home.region->arguments;
    const size_t place = index_in(at_top, value).value_or(0);
    if (home.owner == nullptr || home.owner->kind != OpKind::kFor || place == 0) return {};
    for (const size_t other : results_made_from(*home.owner, place - 1))
      companions.push_back(at_top[other + 1]);
    const Values& initial = home.owner->operands;
    const ValueId start = initial[place - 1];
    const Activity dependents = made_from({start}, *home_of(start).region);
    for (size_t other = 0; other < initial.size(); ++other) {
      if (initial[other] != start && dependents.contains(initial[other]))
        companions.push_back(at_top[other + 1]);
    }
    return companions;
  }

  Emitter& emitter_;
  const Op& grad_;
  std::span<const Block> blocks_;
};

}  // namespace

void require_traceable_targets(Emitter& emitter, const Op& grad, std::span<const Block> blocks) {
  TargetCheck(emitter, grad, blocks).run();
}

}  // namespace shardproof::expand
