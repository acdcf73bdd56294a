#pragma once

#include <optional>

#include "verify/proof/inquiry.h"

namespace shardproof::proof {

// Requires that the claim means something for all allowed sizes: there are such sizes, its types
// describe layouts, the tensors that it equates have one shape, and its func is defined. Throws
// InputError if not, and returns a doubt if it cannot tell.
std::optional<Doubt> require_well_formed(Inquiry& inquiry);

}  // namespace shardproof::proof
