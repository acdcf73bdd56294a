#pragma once

#include <optional>
#include <vector>

#include "ir/text/lower_call.h"

// A call of a def, func or plan is written out where it stands.
namespace shardproof::text {

struct Callee {
  const syntax::Function& written;
  const Unit& unit;
};

// Nothing if the call is of an op, or of nothing.
std::optional<Callee> find_callee(const syntax::Node& call, const BodyContext& context);
[[noreturn]] void fail_unknown_callee(const syntax::Node& call, const BodyContext& context);

std::vector<ValueId> inline_call(CallLowering& caller, const Callee& callee,
                                 const syntax::Node& call);

}  // namespace shardproof::text
