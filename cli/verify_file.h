#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/command.h"
#include "verify/report/result.h"

namespace shardproof::cli {

inline constexpr double kDefaultTimeoutSeconds = 60;

void require_valid_timeout(double seconds);

struct VerifiedFile {
  report::FileResult result;
  // The names in the settings that the file declares; all of them if it could not be read.
  std::set<std::string> known_names;
};

// Checks each claim of the file under each combination of settings that makes a difference to it.
// Bad input becomes part of the result. The time limit is for each claim.
VerifiedFile verify_file(const std::string& path, const std::vector<Overrides>& combinations,
                         double timeout_seconds);
VerifiedFile verify_source(const SourceFile& source, const std::vector<Overrides>& combinations,
                           double timeout_seconds);

ExitStatus exit_status_of(const std::vector<report::FileResult>& results, bool allow_unknown);

}  // namespace shardproof::cli
