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

const LocalType& operand_type(Scope& scope, const Op& op, size_t index = 0);
// The op's `shape=`, whose extents must not be negative.
Shape shape_attribute(Scope& scope, const Op& op);
// The op's `value=`, or zero, as an element of `dtype`.
Scalar value_attribute(Scope& scope, const Op& op, DType dtype);
void require_representable(Scope& scope, const Op& op, const Number& number, DType dtype);

}  // namespace shardproof::ops
