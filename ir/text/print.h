#pragma once

#include <string>

#include "ir/module.h"

namespace shardproof {

// An expression of sizes and constants, such as an assumption.
std::string to_text(const Module& module, const Expr& expr);
std::string to_text(const Module& module, const TensorType& type);

// A whole file, already formatted, that parses back to a module of the same meaning.
std::string to_text(const Module& module);

}  // namespace shardproof
