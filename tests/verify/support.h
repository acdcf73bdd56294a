#pragma once

#include <string>

#include "verify/proof/check.h"

namespace shardproof::testing {

// Checks the file's last function.
proof::Verdict verdict_of(const std::string& text, std::optional<proof::Method> method = {});

// "proved", "unknown", or the kind of fault and its sizes, as in "wrong_value N=3, K=1". Both
// methods are run where they apply, and a result that one of them contradicts is "disputed".
std::string outcome_of(const std::string& text);

// "line:column: message" of the InputError that checking throws.
std::string error_of(const std::string& text);

}  // namespace shardproof::testing
