#pragma once

#include "ir/text/lower_expr.h"

namespace shardproof::text {

ReduceOp lower_reduce_op(syntax::Name name);

// Checks all that does not depend on the value of a size. `body` is given for an annotation.
TensorType lower_type(const syntax::Type& written, const Globals& globals,
                      BodyValues* body = nullptr);

}  // namespace shardproof::text
