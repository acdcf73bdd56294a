#pragma once

#include <span>

#include "ir/expand/emitter.h"

namespace shardproof::expand {

// A region, and the op that holds it, which is null for a function's body.
struct Block {
  const Op* owner = nullptr;
  const Region* region = nullptr;
};

// Throws InputError if the loss of a kGrad depends on a target in a way that going backward through
// the grad's block would miss: by way of another target from outside that block, or of a value that
// leaves a block together with the target. `blocks` hold the grad, the outermost first.
void require_traceable_targets(Emitter& emitter, const Op& grad, std::span<const Block> blocks);

}  // namespace shardproof::expand
