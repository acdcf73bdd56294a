#pragma once

#include <unordered_set>
#include <vector>

#include "ir/expand/emitter.h"

namespace shardproof::expand {

// The float tensors that depend on those whose gradient is sought. Only they get a gradient.
class Activity {
 public:
  explicit Activity(const Emitter& emitter) : emitter_(emitter) {}

  bool contains(ValueId value) const { return active_.contains(value); }
  void add(ValueId value);
  // Adds all that the ops make from active values.
  void spread(const std::vector<Op>& ops);

 private:
  void visit(const Op& op);

  const Emitter& emitter_;
  std::unordered_set<ValueId> active_;
  // Then any receive may be of an active value.
  bool sends_active_ = false;
};

}  // namespace shardproof::expand
