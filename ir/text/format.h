#pragma once

#include <string>

#include "ir/source.h"

namespace shardproof {

// The same tokens, comments and line breaks, with standard spacing and indentation.
// Throws InputError if the file has a syntax error; its names and types are not checked.
std::string format_source(const SourceFile& source);

}  // namespace shardproof
