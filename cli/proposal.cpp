#include "cli/proposal.h"

#include <fmt/core.h>

#include "ir/text/print.h"
#include "verify/report/views.h"

namespace shardproof::cli {

std::vector<Flag> ProposalPrinter::with_flags(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {{"--timeout", &timeout_, "Give up on the proof after this long (default 60)", "SECONDS"},
       {"--allow-unknown", &allow_unknown_, "Print a plan that could not be proved, and exit 0"},
       {"--json", &json_, "Print the verdict and the file as one JSON object"}});
  return flags;
}

Deadline ProposalPrinter::deadline() const {
  require_valid_timeout(timeout_);
  return Deadline::after(timeout_);
}

ExitStatus ProposalPrinter::prove_and_print(const Module& module, const std::string& shown) const {
  const report::FileResult result =
      verify_source({"<planned>", to_text(module)}, {{}}, timeout_).result;
  // Such a plan cannot be proved, and is still what was asked for.
  const bool has_no_value_rules = std::ranges::any_of(
      module.functions, [&](const Function& each) { return has_model_ops(module, each); });
  const ExitStatus status = exit_status_of(report::worst_standing(std::vector{result}),
                                           allow_unknown_ || has_no_value_rules);
  std::string program;
  for (const report::FileError& error : result.errors) fmt::print(stderr, "{}", error.rendered);
  for (const report::ClaimResult& claim : result.claims) {
    if (claim.verdict.outcome == proof::Outcome::kProved) {
      program += fmt::format("# Proved: {} {} {}.\n", claim.name, claim.claim, claim.covers);
    } else {
      program += fmt::format("# Not proved: {}: {}.\n", claim.name, claim.verdict.reason);
      fmt::print(stderr, "{}", report::to_text(result.path, claim));
    }
  }
  if (status == ExitStatus::kUndecided) {
    fmt::print(stderr, "--allow-unknown prints the plan without a proof\n");
  } else if (status == ExitStatus::kRefuted) {
    fmt::print(stderr, "the planner's own plan is wrong; please report this\n");
  }
  program = status == ExitStatus::kHolds ? program + shown : "";
  fmt::print("{}", json_ ? report::to_json({result}, program) : program);
  return status;
}

}  // namespace shardproof::cli
