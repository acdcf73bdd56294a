#pragma once

#include <vector>

#include "ir/module.h"
#include "ir/text/syntax.h"

// What a plan claims: its own arguments, or the results of a func anywhere in the file.
namespace shardproof::text {

// Sets each plan's `implements`, and checks that its signature suits the claim. `has_sound_types`
// says for each function whether its signature could be read.
void link_claims(const syntax::File& file, const std::vector<bool>& has_sound_types, Module& module,
                 ErrorList& errors);

// `name` is that of `spec`, in the plan's `implements` clause.
void require_like_signatures(const Function& plan, const Function& spec, syntax::Name name);

const syntax::Function& find_train(const syntax::File& file, syntax::Name name);

}  // namespace shardproof::text
