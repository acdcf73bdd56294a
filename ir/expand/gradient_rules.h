#pragma once

#include "ir/expand/emitter.h"

namespace shardproof::expand {

// Appends the gradient of one operand of an op with one result, given that of the result. Nothing
// stands for an operand that the result does not vary with. Throws InputError if there is no rule.
//
// In a plan, the gradient is that of the sum over all ranks, so a collective's is its transpose.
std::optional<ValueId> operand_gradient(Emitter& emitter, const Op& op, size_t operand,
                                        ValueId gradient);

}  // namespace shardproof::expand
