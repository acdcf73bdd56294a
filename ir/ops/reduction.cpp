// Ops that sum over dims, and the one that undoes that by repeating.
#include <fmt/core.h>

#include <map>

#include "ir/ops/equation.h"
#include "ir/ops/families.h"

namespace shardproof::ops {
namespace {

Factors without(Factors factors, const Factors& removed) {
  std::erase_if(factors, [&](size_t factor) { return has_factor(removed, factor); });
  return factors;
}

Signature reduce_signature(const SignatureQuery& query) {
  const Factors all = consecutive(query.dims[0]);
  const auto* dims = query.op.find<std::vector<Expr>>("dims");
  return {
      {all}, without(all, dims != nullptr ? query.dimensions(*dims, all.size()) : all), all.size()};
}

void reduce(Scope& scope, Call& call) {
  follow_signature(scope, call);
  if (const auto* op = call.op->find<ReduceOp>("op")) call.reduce = *op;
  if (call.reduce == ReduceOp::kAvg) require_float(scope, *call.op);
}

Signature expand_signature(const SignatureQuery& query) {
  const size_t count = query.dims[1];
  const Factors all = consecutive(count);
  const auto* dims = query.op.find<std::vector<Expr>>("dims");
  const auto* along = query.op.find<std::vector<Expr>>("along");
  if (dims != nullptr && along != nullptr) query.refuse("give dims= or along=, not both");
  const size_t trailing = std::min(query.dims[0], count);
  const Factors kept = dims != nullptr    ? query.dimensions(*dims, count)
                       : along != nullptr ? without(all, query.dimensions(*along, count))
                                          : consecutive(trailing, count - trailing);
  if (kept.size() != query.dims[0]) {
    query.refuse(fmt::format("the first operand has {} dims, but {} of the second's {} are for it",
                             query.dims[0], kept.size(), count));
  }
  return {.operands = {kept, all}, .result = all, .factor_count = count, .model = 1};
}

Signature einsum_signature(const SignatureQuery& query) {
  const Equation equation = Equation::parse(query.op.get<std::string>("equation"));
  Signature signature;
  std::map<char, Factors> by_symbol;
  const auto factors_of = [&](const std::string& term, size_t ellipsis) {
    Factors factors;
    for (const char symbol : term) {
      const auto [entry, is_new] = by_symbol.try_emplace(symbol);
      if (is_new) entry->second = consecutive(symbol == '.' ? ellipsis : 1, signature.factor_count);
      if (is_new) signature.factor_count += entry->second.size();
      factors.insert(factors.end(), entry->second.begin(), entry->second.end());
    }
    return factors;
  };
  for (size_t i = 0; i < 2; ++i) {
    const std::string& term = equation.terms.at(i);
    const size_t spare = std::max(query.dims[i] + 1, term.size()) - term.size();
    if (signature.operands.emplace_back(factors_of(term, spare)).size() != query.dims[i]) {
      query.refuse(fmt::format("\"{}\" does not fit operands of {} and {} dims", equation.text(),
                               query.dims[0], query.dims[1]));
    }
  }
  signature.result = factors_of(equation.terms[2], 0);
  return signature;
}

void einsum(Scope& scope, Call& call) {
  require_like_floats(scope, *call.op);
  follow_signature(scope, call);
}

}  // namespace

std::vector<OpDef> reduction_ops() {
  const AttributeDef dims{"dims", AttributeForm::kIntegerList, true};
  return {
      {.kind = OpKind::kReduce,
       .name = "reduce",
       .attributes = {dims, {"op", AttributeForm::kReduceOp, true}},
       .shape_rule = reduce,
       .signature = reduce_signature},
      {.kind = OpKind::kExpandAs,
       .name = "expand_as",
       .operands = OperandForm::kTwoTensors,
       .attributes = {dims, {"along", AttributeForm::kIntegerList, true}},
       .shape_rule = follow_signature,
       .signature = expand_signature},
      {.kind = OpKind::kEinsum,
       .name = "einsum",
       .operands = OperandForm::kTwoTensors,
       .attributes = {{"equation", AttributeForm::kString}},
       .shape_rule = einsum,
       .signature = einsum_signature},
  };
}

}  // namespace shardproof::ops
