#pragma once

#include "ir/text/globals.h"

namespace shardproof::text {

// Adds the mesh on which a `shared(...)` variable has its copies, unless it is there already.
void declare_shared_mesh(const syntax::Variable& variable, Globals& globals);

// Moves the variable's type to that mesh, where it is replicated along the first axis.
TensorType on_shared_mesh(const syntax::Variable& variable, TensorType type,
                          const Globals& globals);

}  // namespace shardproof::text
