#include "tests/verify/support.h"

#include <fmt/core.h>

#include "ir/text/parse.h"
#include "verify/proof/inquiry.h"

namespace shardproof::testing {
namespace {

std::string summarise(const std::string& text, const proof::Verdict& verdict) {
  if (!verdict.counterexample)
    return verdict.outcome == proof::Outcome::kProved ? "proved" : "unknown";
  const Module module = parse_module({"test.shard", text});
  const std::string sizes =
      proof::describe_sizes(module, module.functions.back(), verdict.counterexample->sizes);
  return fmt::format("{}{}{}", name_of(verdict.counterexample->finding.fault.kind),
                     sizes.empty() ? "" : " ", sizes);
}

}  // namespace

proof::Verdict verdict_of(const std::string& text, std::optional<proof::Method> method) {
  const Module module = parse_module({"test.shard", text});
  return proof::check(module, module.functions.back(), Deadline(), method);
}

std::string outcome_of(const std::string& text) {
  std::string outcome = summarise(text, verdict_of(text));
  for (const proof::Method method : {proof::Method::kListedRanks, proof::Method::kGeneralRank}) {
    const std::string other = summarise(text, verdict_of(text, method));
    if (other != "unknown" && other != outcome)
      return fmt::format("disputed: {} or {}", outcome, other);
  }
  return outcome;
}

std::string error_of(const std::string& text) {
  try {
    return "no error: " + summarise(text, verdict_of(text));
  } catch (const InputError& error) {
    const Location location = error.diagnostics()[0].location;
    return fmt::format("{}:{}: {}", location.line, location.column, error.what());
  }
}

}  // namespace shardproof::testing
