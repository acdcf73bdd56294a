#pragma once

#include <vector>

#include "ir/expand/bundle.h"

namespace shardproof::expand {

// Turns `return loss, gradients, weights, state...` into the step's flat results. In a train it
// also sets their types, and reshards to them. Throws InputError.
Values step_results(Emitter& emitter, const Training& training, const Op& written,
                    const std::vector<Bundle>& returned);

}  // namespace shardproof::expand
