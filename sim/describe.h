#pragma once

#include <string>

#include "sim/provenance.h"

namespace shardproof::sim {

// A value in the user's words: "a[3, 0]", "padding (0)", "2 times a[1] rounded to bf16".
std::string describe(const Module& module, const Function& plan, const Provenance& provenance,
                     OriginId id);

// If arithmetic has made the value junk, which and for what inputs: "a division by zero, as
// a[0] = 0". Otherwise empty.
std::string junk_cause(const Module& module, const Function& plan, const Provenance& provenance,
                       Valuation& values, OriginId id);

// A value in a few characters, for a cell of a drawing: "a[3,0]", "pad", "f(a[1])".
std::string label(const Function& plan, const Provenance& provenance, OriginId id);

}  // namespace shardproof::sim
