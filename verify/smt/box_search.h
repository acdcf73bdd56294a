#pragma once

#include <vector>

#include "verify/smt/answer.h"
#include "verify/smt/box.h"

namespace shardproof::smt {

// Tries the lowest few points of the box that the constraints' plain bounds describe. That finds
// most solutions, and small ones. It answers kUnsat only after trying every point of the box.
Answer search_box(const std::vector<Formula>& constraints, Box box, Model& scratch);

}  // namespace shardproof::smt
