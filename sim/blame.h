#pragma once

#include <vector>

#include "sim/provenance.h"

namespace shardproof::sim {

struct Blame {
  // Line 0 if no op is more to blame than the return.
  Location location;
  // The other ops that the element passed through, in order.
  std::vector<Diagnostic> notes;
};

// Finds the op that made the element at `actual` differ from `wanted`: the source of its junk or
// padding, the last op that had the right element at hand, a narrowing cast, or the last
// arithmetic.
Blame assign_blame(const Function& plan, Provenance& provenance, Valuation& values,
                   const Place& actual, OriginId wanted);

}  // namespace shardproof::sim
