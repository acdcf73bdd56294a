#pragma once

#include "ir/expand/emitter.h"

namespace shardproof::expand {

// Appends what an op on single tensors stands for, and returns its result.
ValueId emit_written_out(Emitter& emitter, Op op);

// The dtype, or f32 if it is a narrower float.
DType widened(DType dtype);

}  // namespace shardproof::expand
