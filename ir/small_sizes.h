#pragma once

#include <cstddef>
#include <vector>

#include "ir/module.h"

namespace shardproof {

// The first sizes that the function's assumptions allow, by their sum and then by their order of
// declaration. There are `count` of them, or fewer if a short search does not reach that many.
std::vector<Sizes> small_sizes(const Module& module, const Function& function, size_t count);

}  // namespace shardproof
