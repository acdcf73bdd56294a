#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ir/expr.h"
#include "ir/number.h"
#include "ir/text/syntax.h"

// The values of literals, and of arithmetic on them. Overflow throws InputError.
namespace shardproof::text {

int64_t integer_literal(const syntax::Node& literal, bool negated);

// Nothing if the value is not known before the program runs, or if evaluating it is a fault.
std::optional<int64_t> constant_value(const Expr& expr);

// Whether the node is `inf`, a decimal literal, or arithmetic with one of those in it.
bool is_real(const syntax::Node& node);

// Exact. `integer_part` gives the value of whatever is neither a literal nor `+ - * /`.
Number real_value(const syntax::Node& node,
                  const std::function<int64_t(const syntax::Node&)>& integer_part);

}  // namespace shardproof::text
