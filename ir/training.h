#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/expr.h"

namespace shardproof {

// How a tensor is generated where no file gives it.
struct Initializer {
  enum class Kind : uint8_t { kConstant, kNormal, kUniform, kRandint, kText };

  Kind kind = Kind::kConstant;
  // A float is `offset + scale * draw`, for a standard normal draw or a uniform one below 1.
  double offset = 0;
  double scale = 0;
  // An integer lies in low..high.
  std::optional<Expr> low;
  std::optional<Expr> high;
};

enum class Role : uint8_t { kInput, kWeight, kState, kStep, kSeed };

struct Variable {
  Role role = Role::kInput;
  std::optional<Initializer> initializer;
};

// Makes a func a training step. Its results are the loss, a gradient for each weight, each new
// weight, and each new piece of state.
struct Training {
  // One for each argument.
  std::vector<Variable> variables;

  std::vector<size_t> arguments(Role role) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].role == role) found.push_back(i);
    }
    return found;
  }

  // The weights, then the state: what the last results replace.
  std::vector<size_t> carried() const {
    std::vector<size_t> all = arguments(Role::kWeight);
    std::ranges::copy(arguments(Role::kState), back_inserter(all));
    return all;
  }

  static constexpr size_t kLoss = 0;
  static constexpr size_t kFirstGradient = 1;
  size_t first_carried() const { return kFirstGradient + arguments(Role::kWeight).size(); }
};

}  // namespace shardproof
