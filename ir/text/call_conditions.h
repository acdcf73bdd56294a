#pragma once

#include <string_view>
#include <vector>

#include "ir/module.h"
#include "ir/text/errors.h"

namespace shardproof::text {

// A condition in the `where` clause of a function that is called. The caller has to ensure it.
struct CallCondition {
  Expr condition;
  std::string_view callee;
  Location call;
  // What holds wherever the call is reached, beyond the caller's assumptions.
  std::vector<Expr> guards;
};

// Adds an error for each condition that is not seen to follow from its guards and the assumptions
// of `caller`.
void require_ensured(const std::vector<CallCondition>& conditions, const Module& module,
                     const Function& caller, ErrorList& errors);

}  // namespace shardproof::text
