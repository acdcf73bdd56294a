#include "cli/verify_file.h"

#include <chrono>

#include "cli/axis_flags.h"
#include "ir/passes/partition.h"
#include "verify/proof/check.h"

namespace shardproof::cli {
namespace {

proof::Verdict decide(const Module& module, const Function& function, const Deadline& deadline) {
  if (function.view == View::kPlan) return proof::check(module, function, deadline);
  proof::check_well_formed(module, function, deadline);
  return proof::check(module, partition(module, function), deadline);
}

void add_flags(std::string& command, const AxisConfig& axes) {
  if (command.empty()) return;
  for (const std::string& word : flags_of(axes)) command += " " + report::shell_word(word);
}

void verify_claims(const SourceFile& source, const Module& module, const Overrides& settings,
                   const AxisConfig& axes, double timeout_seconds, report::FileResult& result) {
  if (module.functions.empty() && !module.has_defs)
    throw InputError({1, 1}, "nothing to check: the file has no plan or func");
  for (const Function* function : claims_of(module)) {
    recording_errors(source, result.errors, [&] {
      const auto start = Deadline::Clock::now();
      proof::Verdict verdict = decide(module, *function, Deadline::after(timeout_seconds));
      result.claims.push_back(
          report::describe(source, module, *function, settings, std::move(verdict)));
      add_flags(result.claims.back().command, axes);
      result.claims.back().seconds =
          std::chrono::duration<double>(Deadline::Clock::now() - start).count();
    });
  }
}

}  // namespace

void require_valid_timeout(double seconds) {
  if (!(seconds >= 0)) throw InputError("--timeout must not be negative");
}

Checked<report::ClaimResult> verify_source(const SourceFile& source,
                                           const std::vector<Overrides>& combinations,
                                           double timeout_seconds, const AxisConfig& axes) {
  return sweep<report::ClaimResult>(
      source, combinations, std::nullopt, axes,
      [&](const Module& module, const Overrides& settings, report::FileResult& result) {
        verify_claims(source, module, settings, axes, timeout_seconds, result);
      });
}

}  // namespace shardproof::cli
