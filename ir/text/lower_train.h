#pragma once

#include "ir/text/lower_body.h"

namespace shardproof::text {

// Gives `function` the argument types and the Training of a train's variables.
Opening lower_variables(const syntax::Function& train, const Globals& globals, ErrorList& errors,
                        Function& function);

}  // namespace shardproof::text
