#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/op.h"

namespace shardproof {

// For each dim of a tensor, the factor that it runs over, as a letter of an einsum does.
using Factors = std::vector<size_t>;

// How an op's dims correspond. It gives the result's shape, the kernel's loops and the ways in
// which the op can be sharded. A factor that the result lacks is reduced, or picked from.
struct Signature {
  std::vector<Factors> operands;
  Factors result;
  size_t factor_count = 0;
  // The factor whose values an operand of indices holds.
  std::optional<size_t> indexed;
  // The operand of which only the shape counts.
  std::optional<size_t> model;
  // The factors that cannot be cut.
  Factors whole;
};

struct SignatureQuery {
  const Op& op;
  // For each operand, its number of dims.
  std::vector<size_t> dims;
  // The value of one of the op's attributes.
  std::function<int64_t(const Expr&)> number;

  [[noreturn]] void refuse(const std::string& cause) const;
  // One of `count` dims, from the end if it is negative.
  size_t dimension(const Expr& expr, size_t count) const;
  // The same for a list of distinct ones.
  std::vector<size_t> dimensions(const std::vector<Expr>& exprs, size_t count) const;
};

// `first`, `first + 1` and so on.
Factors consecutive(size_t count, size_t first = 0);
bool has_factor(const Factors& factors, size_t factor);

}  // namespace shardproof
