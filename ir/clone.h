#pragma once

#include <functional>
#include <unordered_map>

#include "ir/op.h"

namespace shardproof {

// Copies ops, with a new value for each one that they define. A value that it has not been told of
// stands for itself.
class Cloner {
 public:
  // By default the copies define the same values, which makes this a way to replace uses.
  explicit Cloner(std::function<ValueId(ValueId)> make_like = std::identity())
      : make_like_(std::move(make_like)) {}

  void map(ValueId from, ValueId to) { values_[from] = to; }
  ValueId value(ValueId from) const;
  Expr expr(const Expr& expr) const;
  Op op(const Op& op);
  Region region(const Region& region);

 private:
  void define(std::vector<ValueId>& values);

  std::function<ValueId(ValueId)> make_like_;
  std::unordered_map<ValueId, ValueId> values_;
};

}  // namespace shardproof
