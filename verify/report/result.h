#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/source.h"
#include "ir/text/parse.h"
#include "verify/proof/verdict.h"

// The one model that the terminal, JSON and JUnit views all show.
namespace shardproof::report {

// In order of precedence for the exit status, the last foremost.
enum class Standing : uint8_t { kHolds, kUndecided, kFails, kBadInput };

struct ClaimResult {
  std::string name;
  Location location;
  // The `--set` values that apply to the file.
  Overrides settings;
  std::optional<Expectation> expectation;
  proof::Verdict verdict;
  // What the claim says, and for which sizes and ranks.
  std::string claim;
  std::string covers;
  std::vector<std::string> assumptions;
  // Of a counterexample: the sizes that the claim uses, the rendered finding, and how to repeat it.
  std::vector<std::pair<std::string, int64_t>> sizes;
  std::string explanation;
  std::string command;
  double seconds = 0;

  Standing standing() const;
  // The fault's line, or that of the reason for `unknown`, or else the claim's own.
  Location blamed() const;
  // The name, with the settings if there are any.
  std::string title() const;
};

struct FileError {
  Diagnostic diagnostic;
  std::string rendered;
};

struct FileResult {
  std::string path;
  std::vector<ClaimResult> claims;
  std::vector<FileError> errors;
};

ClaimResult describe(const SourceFile& source, const Module& module, const Function& function,
                     const Overrides& settings, proof::Verdict verdict);

Standing worst_standing(const std::vector<FileResult>& files);
std::string_view name_of(proof::Outcome outcome);

}  // namespace shardproof::report
