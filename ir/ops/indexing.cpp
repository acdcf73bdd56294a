// Ops that read or write where a tensor of indices says. An index out of range reads zero and
// writes nothing, which lets each rank work on its own stretch of a sharded table.
#include <fmt/core.h>

#include "ir/ops/families.h"

namespace shardproof::ops {
namespace {

// The signature of a gather from a table of `table_dims` dims.
Signature picking(const SignatureQuery& query, size_t table_dims) {
  const size_t index_dims = query.dims[1];
  const size_t dim = query.dimension(query.op.get<Expr>("dim"), table_dims);
  const auto* written = query.op.find<Expr>("batch_dims");
  int64_t shared = written != nullptr ? query.number(*written) : 0;
  if (shared < 0) shared += static_cast<int64_t>(table_dims);
  if (shared < 0 || shared > static_cast<int64_t>(std::min(dim, index_dims))) {
    query.refuse(fmt::format("{} batch dims do not fit before dim {} and in indices of {} dims",
                             shared, dim, index_dims));
  }
  const Factors table = consecutive(table_dims);
  const Factors own = consecutive(index_dims - shared, table_dims);
  Factors indices = consecutive(shared);
  indices.insert(indices.end(), own.begin(), own.end());
  Factors picked = table;
  picked.insert(picked.erase(picked.begin() + static_cast<ptrdiff_t>(dim)), own.begin(), own.end());
  return {{table, indices}, picked, table_dims + own.size(), dim};
}

Signature gather_signature(const SignatureQuery& query) { return picking(query, query.dims[0]); }

Signature scatter_signature(const SignatureQuery& query) {
  Signature signature = picking(query, query.dims[2]);
  if (signature.result.size() != query.dims[0]) {
    query.refuse(fmt::format("the updates have {} dims, but these indices pick {}", query.dims[0],
                             signature.result.size()));
  }
  std::swap(signature.operands[0], signature.result);
  signature.operands.push_back(signature.result);
  signature.model = 2;
  return signature;
}

void by_indices(Scope& scope, Call& call) {
  require_integer(scope, *call.op, 1);
  follow_signature(scope, call);
}

}  // namespace

std::vector<OpDef> indexing_ops() {
  const std::vector<AttributeDef> attributes{{"dim"}, {.name = "batch_dims", .optional = true}};
  return {
      {.kind = OpKind::kGather,
       .name = "gather",
       .operands = OperandForm::kTwoTensors,
       .attributes = attributes,
       .shape_rule = by_indices,
       .signature = gather_signature},
      {.kind = OpKind::kScatterAs,
       .name = "scatter_as",
       .operands = OperandForm::kThreeTensors,
       .attributes = attributes,
       .shape_rule = by_indices,
       .signature = scatter_signature},
  };
}

}  // namespace shardproof::ops
