#pragma once

#include "ir/text/globals.h"

namespace shardproof::text {

// Turns the statements of `written` into the SSA body of `function`, whose types are set.
// `merges` counts, over the whole file, the names that are passed out of blocks.
void lower_body(const syntax::Function& written, const Globals& globals, Function& function,
                ErrorList& errors, int64_t& merges);

}  // namespace shardproof::text
