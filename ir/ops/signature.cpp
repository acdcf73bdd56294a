#include "ir/ops/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "ir/limits.h"
#include "ir/ops/families.h"

namespace shardproof {

void SignatureQuery::refuse(const std::string& cause) const {
  throw FaultError(
      {.location = op.location, .message = fmt::format("{}: {}", op_def(op.kind).name, cause)});
}

size_t SignatureQuery::dimension(const Expr& expr, size_t count) const {
  const int64_t index = number(expr);
  const auto size = static_cast<int64_t>(count);
  if (index < -size || index >= size) {
    refuse(fmt::format("a tensor of {} dims has no dim {}", count, index));
  }
  return index < 0 ? index + size : index;
}

std::vector<size_t> SignatureQuery::dimensions(const std::vector<Expr>& exprs, size_t count) const {
  std::vector<size_t> named;
  for (const Expr& expr : exprs) {
    const size_t dim = dimension(expr, count);
    if (has_factor(named, dim)) refuse(fmt::format("dim {} is named twice", dim));
    named.push_back(dim);
  }
  return named;
}

Factors consecutive(size_t count, size_t first) {
  Factors factors(count);
  std::iota(factors.begin(), factors.end(), first);
  return factors;
}

bool has_factor(const Factors& factors, size_t factor) {
  return std::ranges::find(factors, factor) != factors.end();
}

void ops::follow_signature(Scope& scope, Call& call) {
  const Op& op = *call.op;
  SignatureQuery query{
      op, {}, [&](const Expr& expr) { return scope.pick(scope.integer(expr), op.location); }};
  for (size_t i = 0; i < op.operands.size(); ++i) {
    query.dims.push_back(operand_type(scope, op, i).shape.size());
  }
  call.signature = op_def(op.kind).signature(query);
  if (call.signature.result.size() > limits::kTensorDims) {
    throw InputError(op.location,
                     fmt::format("the result is over the limit of {} dims", limits::kTensorDims));
  }
  // Where each factor first appears: an operand and a dim.
  std::vector<std::optional<std::pair<const LocalType*, size_t>>> seen(call.signature.factor_count);
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const LocalType& type = operand_type(scope, op, i);
    for (size_t dim = 0; dim < type.shape.size(); ++dim) {
      auto& first = seen[call.signature.operands[i][dim]];
      if (!first) first = {&type, dim};
      scope.require(equal(first->first->shape[first->second], type.shape[dim]), op.location, [&] {
        return fmt::format("{}: dim {} of {} must equal dim {} of {}", op_def(op.kind).name,
                           first->second, to_string(*first->first), dim, to_string(type));
      });
    }
  }
  call.result = {operand_type(scope, op).dtype};
  for (const size_t factor : call.signature.result) {
    call.result.shape.push_back(seen[factor]->first->shape[seen[factor]->second]);
  }
}

}  // namespace shardproof
