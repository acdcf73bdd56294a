#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/arith/term.h"
#include "ir/dtype.h"
#include "ir/expr.h"

namespace shardproof {

enum class SplitRule : uint8_t { kChunk, kFlat, kPadded, kBalanced };

std::string_view name_of(SplitRule rule);
std::optional<SplitRule> split_rule_named(std::string_view name);

enum class Pattern : uint8_t { kContiguous, kZigzag, kStrided };

struct Dimension {
  // Global, in terms of sizes and constants alone.
  Expr extent;
  // The mesh axes that shard it, outermost first. A zigzag runs over their product.
  std::vector<size_t> axes;
  Pattern pattern = Pattern::kContiguous;
  // Of a strided dimension, each of which is sharded by the type's split rule.
  int64_t blocks = 1;
};

struct Partial {
  ReduceOp op = ReduceOp::kSum;
  size_t axis = 0;

  bool operator==(const Partial&) const = default;
};

// A global tensor with its dist attributes.
struct TensorType {
  DType dtype = DType::kF32;
  std::vector<Dimension> dims;
  // Reduced first to last.
  std::vector<Partial> partials;
  SplitRule split = SplitRule::kChunk;
  size_t mesh = 0;
  Location location;

  std::vector<size_t> partial_axes() const;
  // The axes of `on`, which is the type's mesh, that it names nowhere.
  std::vector<size_t> replicated_axes(const Mesh& on) const;
};

using Shape = std::vector<Term>;

// A tensor as an op sees it: one rank's in a plan, the whole in a func.
struct LocalType {
  DType dtype = DType::kF32;
  Shape shape;
};

Term element_count(const Shape& shape);
Formula equal(const Shape& left, const Shape& right);
// "f32[3, 4]"
std::string to_string(const LocalType& type);

}  // namespace shardproof
