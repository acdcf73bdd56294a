#pragma once

#include <vector>

#include "ir/text/lower_body.h"
#include "ir/text/lower_call.h"

namespace shardproof::text {

// Writes out a call of the func or plan that `context` is for, with the layouts at its boundary.
// A func that calls a plan means what the plan claims, and runs the plan only once distributed.
std::vector<ValueId> inline_typed(CallLowering& caller, BodyContext context,
                                  const syntax::Node& call);

// What parity calls one of a function's results.
std::string result_label(std::string_view function, size_t index, size_t count);

// The results of the body, tied to its gradient block if it has one.
std::vector<ValueId> with_declared_gradient(CallLowering& caller, Inlined inlined,
                                            const std::vector<ValueId>& arguments);

}  // namespace shardproof::text
