#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "ir/module.h"
#include "ir/source.h"
#include "ir/text/axis_config.h"

namespace shardproof {

// Values from `--set`. One replaces a param or fixes a size; any other name is ignored.
using Overrides = std::map<std::string, int64_t>;

// Reads the files that it imports too. `floats` takes the place of every float dtype that is
// written outside the library. Throws InputError with the first few errors.
Module parse_module(const SourceFile& source, const Overrides& overrides = {},
                    std::optional<DType> floats = std::nullopt, const AxisConfig& axes = {});

}  // namespace shardproof
