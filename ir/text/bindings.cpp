#include "ir/text/bindings.h"

#include <algorithm>

namespace shardproof::text {

Binding join(const Binding& left, const Binding& right) {
  using State = Binding::State;
  if (left.state == State::kUnbound) return right;
  if (right.state == State::kUnbound) return left;
  const State least = left.kind == right.kind ? State::kBound : State::kMixed;
  return {std::max({left.state, right.state, least}), left.kind};
}

const Binding* Bindings::find(std::string_view name) const {
  const auto found = slots_.find(name);
  return found == slots_.end() ? nullptr : &found->second.binding;
}

Binding Bindings::get(std::string_view name) const {
  const Binding* binding = find(name);
  return binding != nullptr ? *binding : Binding{};
}

std::vector<std::string_view> Bindings::names() const {
  std::vector<std::string_view> all;
  for (const Entry& entry : slots_) all.push_back(entry.first);
  return all;
}

void Bindings::bind(std::string_view name, Binding binding) {
  Entry& entry = *slots_.try_emplace(name).first;
  // Where a name is unbound it keeps its latest kind, which is what a use there most likely means.
  if (entry.second.binding.state == Binding::State::kUnbound) {
    entry.second.binding.kind = binding.kind;
  }
  history_.emplace_back(&entry, entry.second.binding);
  entry.second.binding = binding;
}

Bindings::Changes Bindings::undo_to(size_t checkpoint) {
  Changes changes;
  ++undos_;
  for (; history_.size() > checkpoint; history_.pop_back()) {
    const auto& [entry, before] = history_.back();
    Slot& slot = entry->second;
    if (slot.undo != undos_) changes.emplace_back(entry->first, slot.binding);
    slot = {before, undos_};
  }

  return changes;
}

}  // namespace shardproof::text
