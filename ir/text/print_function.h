#pragma once

#include <string>

#include "ir/module.h"

namespace shardproof::text {

// From its `expect` line to its closing brace.
std::string function_text(const Module& module, const Function& function);

}  // namespace shardproof::text
