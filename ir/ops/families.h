#pragma once

#include <string_view>
#include <vector>

#include "ir/ops/op_def.h"

// The op families, and what their shape rules share.
namespace shardproof::ops {

std::vector<OpDef> movement_ops();
std::vector<OpDef> elementwise_ops();
std::vector<OpDef> collective_ops();
std::vector<OpDef> point_to_point_ops();
std::vector<OpDef> reduction_ops();
std::vector<OpDef> indexing_ops();
std::vector<OpDef> routing_ops();
std::vector<OpDef> shorthand_ops();

const LocalType& operand_type(Scope& scope, const Op& op, size_t index = 0);
// The op's `shape=`, whose extents must not be negative.
Shape shape_attribute(Scope& scope, const Op& op);
// The op's `value=`, or zero, as an element of `dtype`.
Scalar value_attribute(Scope& scope, const Op& op, DType dtype);
void require_dtype(Scope& scope, const Op& op, size_t operand, bool fits, std::string_view wanted);
void require_float(Scope& scope, const Op& op, size_t operand = 0);
// The first two operands are floats of one dtype.
void require_like_floats(Scope& scope, const Op& op);
void require_integer(Scope& scope, const Op& op, size_t operand = 0);
// The shape rule of an op with a signature: a factor has one extent wherever it appears, and the
// result has the dtype of the first operand.
void follow_signature(Scope& scope, Call& call);
void require_representable(Scope& scope, const Op& op, const Number& number, DType dtype);

}  // namespace shardproof::ops
