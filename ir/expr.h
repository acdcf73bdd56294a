#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/mesh.h"

namespace shardproof {

// An index into Function::values.
using ValueId = uint32_t;

enum class ExprKind : uint8_t {
  kConstant,  // `number`; `name` is set if it was written as a param
  kSize,      // Module::sizes[number], called `name`
  kValue,     // the integer value `number` of the enclosing function
  kRank,
  kCoord,   // along the one axis in `axes`
  kExtent,  // of the one axis in `axes`, which is `number`
  kRankAt,  // one operand for each of `axes`
  kDim,     // of the tensor value `number`; the operand says which
  kNdim,    // of the tensor value `number`; only until `expand` has run
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMod,
  kCeilDiv,
  kMin,
  kMax,
  kLookup,  // operands: the index, then the table
  // The rest are conditions.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kInList,  // operands: the item, then the list
  kInMesh,  // whether the operand is a rank of the mesh `axes.mesh`
  kNot,
  kAnd,  // two or more operands
  kOr,   // two or more operands
};

struct ExprNode;

// An integer or a condition as a program spells it. Immutable and cheap to copy.
class Expr {
 public:
  explicit Expr(ExprNode node);
  static Expr constant(int64_t number, Location location = {});
  static Expr apply(ExprKind kind, std::vector<Expr> operands, Location location = {});

  const ExprNode& operator*() const { return *node_; }
  const ExprNode* operator->() const { return node_.get(); }

 private:
  std::shared_ptr<const ExprNode> node_;
};

struct ExprNode {
  ExprKind kind = ExprKind::kConstant;
  int64_t number = 0;
  std::string name;
  MeshAxes axes;
  std::vector<Expr> operands;
  Location location;
};

inline bool is_condition(ExprKind kind) { return kind >= ExprKind::kEqual; }
inline bool reads_value(ExprKind kind) {
  return kind == ExprKind::kValue || kind == ExprKind::kDim || kind == ExprKind::kNdim;
}

// Calls `visit` on `expr` and on everything below it.
void for_each_node(const Expr& expr, const std::function<void(const ExprNode&)>& visit);

}  // namespace shardproof
