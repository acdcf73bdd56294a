#include "cli/verify_file.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "cli/sweep_errors.h"
#include "ir/passes/partition.h"
#include "verify/proof/check.h"

namespace shardproof::cli {
namespace {

// Returns whether `work` finished. If not, its errors are added, each once.
template <class Work>
bool recording_errors(const SourceFile& source, report::FileResult& result, const Work& work) {
  std::vector<Diagnostic> diagnostics;
  try {
    work();
    return true;
  } catch (const InputError& error) {
    diagnostics = error.diagnostics();
  } catch (const std::exception& error) {
    diagnostics = {{{}, std::string("internal error: ") + error.what()}};
  }
  for (Diagnostic& diagnostic : diagnostics) {
    std::string rendered = render(source, diagnostic);
    if (std::ranges::find(result.errors, rendered, &report::FileError::rendered) ==
        result.errors.end()) {
      result.errors.push_back({std::move(diagnostic), std::move(rendered)});
    }
  }
  return false;
}

proof::Verdict decide(const Module& module, const Function& function, const Deadline& deadline) {
  if (function.view == View::kPlan) return proof::check(module, function, deadline);
  proof::check_well_formed(module, function, deadline);
  return proof::check(module, partition(module, function), deadline);
}

void verify_claims(const SourceFile& source, const Module& module, const Overrides& settings,
                   double timeout_seconds, report::FileResult& result) {
  if (module.functions.empty())
    throw InputError({1, 1}, "nothing to check: the file has no plan or func");
  for (const Function* function : claims_of(module)) {
    recording_errors(source, result, [&] {
      const auto start = Deadline::Clock::now();
      proof::Verdict verdict = decide(module, *function, Deadline::after(timeout_seconds));
      result.claims.push_back(
          report::describe(source, module, *function, settings, std::move(verdict)));
      result.claims.back().seconds =
          std::chrono::duration<double>(Deadline::Clock::now() - start).count();
    });
  }
}

VerifiedFile knowing_all_names(const std::string& path,
                               const std::vector<Overrides>& combinations) {
  VerifiedFile verified{{.path = path}};
  for (const auto& [name, value] : combinations.front()) verified.known_names.insert(name);
  return verified;
}

}  // namespace

void require_valid_timeout(double seconds) {
  if (!(seconds >= 0)) throw InputError("--timeout must not be negative");
}

VerifiedFile verify_file(const std::string& path, const std::vector<Overrides>& combinations,
                         double timeout_seconds) {
  VerifiedFile unread = knowing_all_names(path, combinations);
  SourceFile source{.path = path};
  if (!recording_errors(source, unread.result, [&] { source = read_source(path); })) return unread;
  return verify_source(source, combinations, timeout_seconds);
}

VerifiedFile verify_source(const SourceFile& source, const std::vector<Overrides>& combinations,
                           double timeout_seconds) {
  VerifiedFile verified = knowing_all_names(source.path, combinations);
  std::set<Overrides> done;
  std::vector<SettingErrors> sweep;
  for (Overrides settings : combinations) {
    bool is_new = true;
    recording_errors(source, verified.result, [&] {
      const Module module = parse_module(source, settings);
      std::erase_if(verified.known_names,
                    [&](const std::string& name) { return !module.declares(name); });
      std::erase_if(settings, [&](const auto& setting) { return !module.declares(setting.first); });
      is_new = done.insert(settings).second;
      if (is_new) verify_claims(source, module, settings, timeout_seconds, verified.result);
    });
    if (is_new) sweep.push_back({settings, std::exchange(verified.result.errors, {})});
  }
  verified.result.errors = merge_errors(source, sweep);
  return verified;
}

ExitStatus exit_status_of(const std::vector<report::FileResult>& results, bool allow_unknown) {
  switch (report::worst_standing(results)) {
    case report::Standing::kBadInput:
      return ExitStatus::kBadInput;
    case report::Standing::kFails:
      return ExitStatus::kRefuted;
    case report::Standing::kUndecided:
      return allow_unknown ? ExitStatus::kHolds : ExitStatus::kUndecided;
    default:
      return ExitStatus::kHolds;
  }
}

}  // namespace shardproof::cli
