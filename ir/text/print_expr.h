#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ir/module.h"
#include "ir/text/operators.h"

namespace shardproof::text {

// Spells expressions, types and attributes, with no more parentheses than they need.
class ExprPrinter {
 public:
  // Gives the name of the value in a kValue or kDim node.
  using ValueName = std::function<std::string(const ExprNode&)>;

  ExprPrinter(const Module& module, ValueName value_name)
      : module_(module), value_name_(std::move(value_name)) {}

  std::string expr(const Expr& expr) const;
  // Joined by `and`.
  std::string conjunction(const std::vector<Expr>& conditions) const;
  std::string list(std::span<const Expr> items) const;
  std::string type(const TensorType& type) const;
  // For `over=`.
  std::string axes(const MeshAxes& axes) const;

 private:
  struct Phrase {
    std::string text;
    Precedence precedence = Precedence::kAtom;
  };

  Phrase phrase(const ExprNode& node) const;
  Phrase constant(const ExprNode& node) const;
  Phrase infix(const ExprNode& node) const;
  std::string call(const ExprNode& node) const;
  std::string at_least(Precedence needed, const Expr& expr) const;
  std::string axis(size_t mesh, size_t axis) const;
  std::string dimension(const Dimension& dim, const Mesh& mesh) const;

  const Module& module_;
  ValueName value_name_;
};

}  // namespace shardproof::text
