#include "ir/text/constants.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "ir/arith/checked.h"
#include "ir/limits.h"

namespace shardproof::text {
namespace {

using syntax::Node;
using syntax::NodeKind;

std::optional<int64_t> apply(ExprKind kind, int64_t left, int64_t right) {
  if (kind == ExprKind::kAdd) return checked::add(left, right);
  if (kind == ExprKind::kSub) return checked::sub(left, right);
  if (kind == ExprKind::kMul) return checked::mul(left, right);
  if (kind == ExprKind::kMin) return std::min(left, right);
  if (kind == ExprKind::kMax) return std::max(left, right);
  if (right == 0) return std::nullopt;
  if (kind == ExprKind::kDiv) return checked::floor_div(left, right);
  if (kind == ExprKind::kMod) return checked::floor_mod(left, right);
  return checked::ceil_div(left, right);
}

bool is_real_arithmetic(const Node& node) {
  return node.kind == NodeKind::kNegate ||
         (node.kind == NodeKind::kOperator && node.operation >= ExprKind::kAdd &&
          node.operation <= ExprKind::kDiv);
}

bool is_infinity(const Node& node) { return node.kind == NodeKind::kName && node.text == "inf"; }

[[noreturn]] void fail_too_long(Location location) {
  fail(location, "the number is over the limit of {} digits, its exponent included",
       limits::kNumberDigits);
}

mpq_class decimal_literal(const Node& literal) {
  const size_t mark = std::min(literal.text.find_first_of("eE"), literal.text.size());
  std::string digits(literal.text.substr(0, mark));
  int written = 0;
  if (mark < literal.text.size()) {
    const std::string_view text =
        literal.text.substr(mark + (literal.text[mark + 1] == '+' ? 2 : 1));
    if (std::from_chars(text.data(), text.data() + text.size(), written).ec != std::errc()) {
      fail_too_long(literal.location);
    }
  }
  int64_t exponent = written;
  if (std::ssize(digits) + std::abs(exponent) > limits::kNumberDigits) {
    fail_too_long(literal.location);
  }
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<int64_t>(digits.size() - point);
  }
  mpz_class scale;
  mpz_ui_pow_ui(scale.get_mpz_t(), 10, std::abs(exponent));
  const mpq_class mantissa(mpz_class(digits, 10));
  return exponent < 0 ? mpq_class(mantissa / scale) : mpq_class(mantissa * scale);
}

mpq_class real_operation(const Node& node, const mpq_class& left, const mpq_class& right) {
  if (node.operation == ExprKind::kAdd) return left + right;
  if (node.operation == ExprKind::kSub) return left - right;
  if (node.operation == ExprKind::kMul) return left * right;
  if (right == 0) fail(node.location, "division by zero");
  return left / right;
}

}  // namespace

int64_t integer_literal(const Node& literal, bool negated) {
  const std::string text = negated ? "-" + std::string(literal.text) : std::string(literal.text);
  int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    fail(literal.location, "{} does not fit in 64 bits", quoted(text));
  }
  return value;
}

std::optional<int64_t> constant_value(const Expr& expr) {
  if (expr->kind == ExprKind::kConstant || expr->kind == ExprKind::kExtent) return expr->number;
  // Every operand is visited, so that an overflow shows wherever it is.
  std::vector<std::optional<int64_t>> operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) operands.push_back(constant_value(operand));
  if (expr->kind == ExprKind::kLookup) {
    const int64_t index = operands[0].value_or(-1);
    return index >= 0 && index < std::ssize(operands) - 1 ? operands[index + 1] : std::nullopt;
  }
  const bool is_arithmetic = expr->kind >= ExprKind::kAdd && expr->kind <= ExprKind::kMax;
  if (!is_arithmetic || !operands[0] || !operands[1]) return std::nullopt;
  try {
    return apply(expr->kind, *operands[0], *operands[1]);
  } catch (const checked::Overflow& overflow) {
    throw InputError(expr->location, overflow.what());
  }
}

bool is_real(const Node& node) {
  return node.kind == NodeKind::kDecimal || is_infinity(node) ||
         (is_real_arithmetic(node) && std::ranges::any_of(node.children, is_real));
}

Number real_value(const Node& node, const std::function<int64_t(const Node&)>& integer_part) {
  if (is_infinity(node)) return {.infinity = 1};
  if (node.kind == NodeKind::kDecimal || node.kind == NodeKind::kInteger) {
    return {decimal_literal(node)};
  }
  if (!is_real_arithmetic(node)) return {mpq_class(std::to_string(integer_part(node)))};
  const Number left = real_value(node.children[0], integer_part);
  if (node.kind == NodeKind::kNegate) return {-left.finite, -left.infinity};
  const Number right = real_value(node.children[1], integer_part);
  if (left.infinity != 0 || right.infinity != 0) fail(node.location, "inf takes no arithmetic");
  const mpq_class result = real_operation(node, left.finite, right.finite);
  for (const mpz_class& part : {result.get_num(), result.get_den()}) {
    if (mpz_sizeinbase(part.get_mpz_t(), 10) > limits::kNumberDigits) fail_too_long(node.location);
  }
  return {result};
}

}  // namespace shardproof::text
