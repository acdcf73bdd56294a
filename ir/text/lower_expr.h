#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/text/globals.h"

namespace shardproof::text {

// Where an expression stands. Each place may use all that those before it may.
enum class Place : uint8_t { kConstant, kSizes, kFunc, kPlan };

// What the expressions in a body can see of its values.
class BodyValues {
 public:
  virtual ~BodyValues() = default;

  // Nothing if the body has no value of that name.
  virtual std::optional<ValueId> find_integer(syntax::Name name) = 0;
  // A name, or a call, whose ops are added to the body.
  virtual ValueId tensor(const syntax::Node& node) = 0;
  virtual std::vector<std::string_view> names() const = 0;
};

// Turns syntax into integers and conditions, as they are written: nothing is folded.
class ExprLowering {
 public:
  // Outside a body, `body` serves only to explain why its values cannot be used.
  ExprLowering(const Globals& globals, Place place, BodyValues* body = nullptr)
      : globals_(globals), place_(place), body_(body) {}

  Expr integer(const syntax::Node& node) const;
  Expr condition(const syntax::Node& node) const;
  // The operands of the outermost `and`.
  std::vector<Expr> conjuncts(const syntax::Node& node) const;
  int64_t constant(const syntax::Node& node) const;
  // The node must be `is_real`.
  Number real(const syntax::Node& node) const;

  // For what a run may skip. A call in it is refused, since its op would run regardless.
  ExprLowering skippable() const;

 private:
  Expr lower(const syntax::Node& node) const;
  Expr lower_condition(const syntax::Node& node) const;
  Expr name(const syntax::Node& node) const;
  Expr look_up(const syntax::Node& node) const;
  Expr call(const syntax::Node& node) const;
  Expr along_axes(ExprKind kind, const syntax::Node& node) const;
  Expr dim(ExprKind kind, const syntax::Node& node) const;
  Expr rank_at(const syntax::Node& node) const;
  Expr membership(const syntax::Node& node) const;
  Expr of_children(ExprKind kind, const syntax::Node& node) const;
  void require_place(Place needed, const syntax::Node& node) const;

  const Globals& globals_;
  Place place_;
  BodyValues* body_;
  bool may_be_skipped_ = false;
};

bool is_op_name(std::string_view name);
// `known` are the names that could be called, besides those of ops.
[[noreturn]] void fail_unknown_call(const syntax::Node& call,
                                    std::vector<std::string_view> known = {});

}  // namespace shardproof::text
