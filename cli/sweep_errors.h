#pragma once

#include <vector>

#include "ir/source.h"
#include "ir/text/parse.h"
#include "verify/report/result.h"

namespace shardproof::cli {

// The errors that one combination of `--set` values gave.
struct SettingErrors {
  Overrides settings;
  std::vector<report::FileError> errors;
};

// Each error once. One that only some combinations gave names their values.
std::vector<report::FileError> merge_errors(const SourceFile& source,
                                            const std::vector<SettingErrors>& sweep);

}  // namespace shardproof::cli
