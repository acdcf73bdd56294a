#pragma once

#include "verify/proof/world.h"

namespace shardproof::proof {

// Requires that every element of every result, on every rank, is what the plan claims.
void require_values(Inquiry& inquiry, World& world);

}  // namespace shardproof::proof
