#pragma once

#include "ir/expand/emitter.h"
#include "ir/expand/expand.h"

namespace shardproof::expand {

// Replaces each kGrad of the emitter's function by the ops that compute it, and then drops every
// kWithGradient and copy. Throws InputError.
void differentiate(Emitter& emitter, Purpose purpose);

}  // namespace shardproof::expand
