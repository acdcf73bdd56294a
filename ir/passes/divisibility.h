#pragma once

#include "ir/module.h"

namespace shardproof {

// Adds the assumptions that the zigzag and strided dimensions in the function's signature need,
// except those that plainly hold already.
void assume_required_divisors(Module& module, const Function& function);

}  // namespace shardproof
