#pragma once

#include "ir/module.h"

namespace shardproof::expand {

// Which of a func's two bodies is being made. A plan has only its meaning.
enum class Purpose : uint8_t { kMeaning, kDistributed };

// Whether the function holds anything that `expand` replaces.
bool needs_expanding(const Function& function);

// Rewrites bundles, shorthands, infix arithmetic and gradients as plain ops. `training` is that of
// the function or of the train that it implements, if its return is written with bundles.
// With `has_replaced_floats`, the file's float dtypes have been replaced and the library's have
// not, so a written type may differ from its value in that alone. Throws InputError.
Function expand(const Module& module, const Function& function, Purpose purpose,
                const Training* training, bool has_replaced_floats);

}  // namespace shardproof::expand
