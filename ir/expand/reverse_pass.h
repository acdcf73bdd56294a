#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/clone.h"
#include "ir/expand/activity.h"
#include "ir/expand/expand.h"

namespace shardproof::expand {

// Goes backward through the ops of one block, and appends their gradients. A branch or a loop stays
// rolled: its gradient runs its body again, from carried values that the forward loop records.
class ReversePass {
 public:
  ReversePass(Emitter& emitter, Activity& activity, Purpose purpose)
      : emitter_(emitter), activity_(activity), purpose_(purpose) {}

  void accumulate(ValueId value, ValueId gradient);
  // `ops` must not be where the emitter appends. Their loops gain records.
  void run(std::vector<Op>& ops);
  // The value's whole gradient, or zeros. It gets the value's own layout, so that the backward
  // pass is sharded as the forward pass is.
  ValueId gradient_of(ValueId value);
  // By value.
  const std::map<ValueId, ValueId>& gradients() const { return gradients_; }

 private:
  void through_plain_op(const Op& op);
  void through_annotation(const Op& op);
  void through_declared_gradient(const Op& op);
  void through_branch(const Op& op);
  // Returns the ops that must come before the loop.
  std::vector<Op> through_loop(Op& loop);
  std::vector<std::optional<ValueId>> record_carried(Op& loop, std::vector<Op>& before);
  // The active values that the op's regions read from outside them.
  Values free_values(const Op& op) const;
  bool is_shared_weight(ValueId value);
  ValueId with_shape_checked(ValueId tensor, std::vector<Expr> shape, std::string rule);
  Cloner cloner();
  // Appends a copy of the region's ops, and then their gradients.
  void run_again(const Region& region, Cloner& copies, const std::map<size_t, ValueId>& by_yield);

  Emitter& emitter_;
  Activity& activity_;
  Purpose purpose_;
  std::map<ValueId, ValueId> gradients_;
};

}  // namespace shardproof::expand
