#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace shardproof {

// The terms of an einsum: the two operands', then the result's. A '.' stands for an ellipsis.
struct Equation {
  std::array<std::string, 3> terms;

  // Throws std::invalid_argument with the cause.
  static Equation parse(std::string_view text);
  std::string text() const;
};

}  // namespace shardproof
