#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ir/expr.h"

// How expressions are spelled, for the parser and the printer alike.
namespace shardproof::text {

// Loosest first.
enum class Precedence : uint8_t { kOr, kAnd, kNot, kComparison, kSum, kProduct, kSign, kAtom };

inline Precedence tighter(Precedence precedence) {
  return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

struct InfixOperator {
  std::string_view spelling;
  ExprKind kind;
  Precedence precedence;
};

inline constexpr std::array<InfixOperator, 14> kInfixOperators{{
    {"or", ExprKind::kOr, Precedence::kOr},
    {"and", ExprKind::kAnd, Precedence::kAnd},
    {"==", ExprKind::kEqual, Precedence::kComparison},
    {"!=", ExprKind::kNotEqual, Precedence::kComparison},
    {"<", ExprKind::kLess, Precedence::kComparison},
    {"<=", ExprKind::kLessEqual, Precedence::kComparison},
    {">", ExprKind::kGreater, Precedence::kComparison},
    {">=", ExprKind::kGreaterEqual, Precedence::kComparison},
    {"in", ExprKind::kInList, Precedence::kComparison},
    {"+", ExprKind::kAdd, Precedence::kSum},
    {"-", ExprKind::kSub, Precedence::kSum},
    {"*", ExprKind::kMul, Precedence::kProduct},
    {"/", ExprKind::kDiv, Precedence::kProduct},
    {"%", ExprKind::kMod, Precedence::kProduct},
}};

struct IntegerFunction {
  std::string_view name;
  ExprKind kind;
};

inline constexpr std::array<IntegerFunction, 8> kIntegerFunctions{{
    {"min", ExprKind::kMin},
    {"max", ExprKind::kMax},
    {"ceil_div", ExprKind::kCeilDiv},
    {"dim", ExprKind::kDim},
    {"ndim", ExprKind::kNdim},
    {"coord", ExprKind::kCoord},
    {"extent", ExprKind::kExtent},
    {"rank_at", ExprKind::kRankAt},
}};

// The entry of `table` whose `field` is `key`, or null.
template <class Entry, size_t kCount, class Key>
const Entry* find_entry(const std::array<Entry, kCount>& table, Key Entry::* field, Key key) {
  for (const Entry& entry : table) {
    if (entry.*field == key) return &entry;
  }
  return nullptr;
}

}  // namespace shardproof::text
