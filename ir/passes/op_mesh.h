#pragma once

#include <optional>
#include <vector>

#include "ir/passes/binding.h"

namespace shardproof::passes {

// The mesh on which a func's op runs, given its tensor operands. Nothing stands for every rank.
std::optional<size_t> mesh_for(const Module& module, const Op& op,
                               const std::vector<Binding>& operands);

// The same binding in terms of that mesh, if its ranks hold the tensor already.
Binding viewed_from(Builder& builder, Binding binding, size_t mesh);

}  // namespace shardproof::passes
