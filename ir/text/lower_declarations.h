#pragma once

#include "ir/text/configured_mesh.h"
#include "ir/text/globals.h"
#include "ir/text/parse.h"

namespace shardproof::text {

// Fills `globals` with all that the file declares outside its functions: params, sizes, meshes,
// rules and assumptions. `globals` then points into `first_mesh`.
void lower_declarations(const syntax::File& file, const Overrides& overrides,
                        const AxisConfig& axes, ConfiguredMesh& first_mesh, Globals& globals,
                        ErrorList& errors);

}  // namespace shardproof::text
