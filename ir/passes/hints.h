#pragma once

#include "ir/passes/sharding_rules.h"

namespace shardproof::passes {

// Where a kShard or kUnshard puts its operand. Throws InputError if the dim does not divide as the
// op demands.
Placement hinted(const Builder& builder, const Op& op, Placement operand, const Evaluate& integer);

// Throws InputError, with the numbers, unless the dim falls into `pieces` equal ones.
void require_even(const Builder& builder, size_t mesh, const DimPlacement& dim, int64_t pieces,
                  Location location);

// The dim that an op's `dim=` names, which must be a constant.
size_t named_dim(const Op& op, const Placement& operand, const Evaluate& integer);

}  // namespace shardproof::passes
