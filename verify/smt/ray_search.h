#pragma once

#include <vector>

#include "verify/smt/answer.h"
#include "verify/smt/box.h"

namespace shardproof::smt {

// Decides the questions that one dimension raises: about a few coordinates, one size, and indices
// between bounds. Along a residue class of the size, every term is linear in stretches, and the
// last stretch has no end, so a finite walk covers every size. Answers kUnknown for other
// questions.
Answer search_rays(const std::vector<Formula>& constraints, const Box& box, Model& scratch);

}  // namespace shardproof::smt
