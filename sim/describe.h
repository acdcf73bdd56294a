#pragma once

#include <string>

#include "sim/provenance.h"

namespace shardproof::sim {

// A value in the user's words: "a[3, 0]", "padding (0)", "2 times a[1] rounded to bf16".
std::string describe(const Module& module, const Function& plan, const Provenance& provenance,
                     OriginId id);

// The same in a few characters, for a cell of a drawing: "a[3,0]", "pad", "f(a[1])".
std::string label(const Function& plan, const Provenance& provenance, OriginId id);

}  // namespace shardproof::sim
