#include "verify/report/result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "ir/text/print.h"
#include "sim/render.h"

namespace shardproof::report {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("_-+=/.,:@").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char byte : word)
    quoted += byte == '\'' ? std::string(R"('\'')") : std::string(1, byte);
  return quoted + "'";
}

namespace {

std::string claim_text(const Module& module, const Function& function) {
  if (function.view == View::kFunc) return "the plan that it becomes gives its results";
  if (const Function* spec = module.spec_of(function)) return "gives the results of " + spec->name;
  return function.result_types.size() == 1 ? "keeps the global tensor" : "keeps the global tensors";
}

std::string coverage(const Module& module, const Function& function,
                     const std::vector<std::string>& assumptions) {
  std::vector<std::string> free;
  std::vector<std::string> parts;
  for (const size_t index : sizes_of(module, function)) {
    const Size& size = module.sizes[index];
    if (size.fixed) {
      parts.push_back(fmt::format("{}={}", size.name, size.value));
    } else {
      free.push_back(size.name);
    }
  }
  if (!free.empty()) parts.push_back(fmt::format("all {} >= 1", fmt::join(free, ", ")));
  if (parts.empty()) parts.emplace_back("the sizes as written");
  const size_t ranks = ranks_of(module, function).size();
  return fmt::format("for {}{}{}, on {} rank{}", fmt::join(parts, " and "),
                     assumptions.empty() ? "" : " with ", fmt::join(assumptions, "; "), ranks,
                     ranks == 1 ? "" : "s");
}

std::string run_command(const std::string& path, const ClaimResult& result) {
  Overrides settings = result.settings;
  settings.insert(result.sizes.begin(), result.sizes.end());
  return command_line("run", path, result.name, settings,
                      sim::replay_flags(result.verdict.counterexample->finding));
}

}  // namespace

std::string command_line(const std::string& command, const std::string& path,
                         const std::string& name, const Overrides& settings,
                         const std::vector<std::string>& more) {
  std::vector<std::string> words{"shardproof", command, path.starts_with('-') ? "./" + path : path,
                                 "--name", name};
  for (const auto& [setting, value] : settings) {
    words.emplace_back("--set");
    words.push_back(fmt::format("{}={}", setting, value));
  }
  words.insert(words.end(), more.begin(), more.end());
  std::ranges::transform(words, words.begin(), shell_word);
  return fmt::format("{}", fmt::join(words, " "));
}

Standing ClaimResult::standing() const {
  if (verdict.outcome == proof::Outcome::kUnknown) return Standing::kUndecided;
  if (verdict.outcome == proof::Outcome::kProved)
    return expectation ? Standing::kFails : Standing::kHolds;
  const FaultKind kind = verdict.counterexample->finding.fault.kind;
  return expectation && expectation->kind.value_or(kind) == kind ? Standing::kHolds
                                                                 : Standing::kFails;
}

Location ClaimResult::blamed() const {
  const Location place =
      verdict.counterexample ? verdict.counterexample->finding.fault.location : verdict.location;
  return place.line > 0 ? place : location;
}

std::string title_of(const std::string& name, const Overrides& settings) {
  std::vector<std::string> parts;
  for (const auto& [setting, value] : settings)
    parts.push_back(fmt::format("{}={}", setting, value));
  return parts.empty() ? name : fmt::format("{} [{}]", name, fmt::join(parts, ", "));
}

ClaimResult describe(const SourceFile& source, const Module& module, const Function& function,
                     const Overrides& settings, proof::Verdict verdict) {
  ClaimResult result{.name = function.name,
                     .location = function.location,
                     .settings = settings,
                     .expectation = function.expectation,
                     .verdict = std::move(verdict),
                     .claim = claim_text(module, function)};
  for (const Expr& assumption : assumptions_of(module, function)) {
    result.assumptions.push_back(to_text(module, assumption));
  }
  result.covers = coverage(module, function, result.assumptions);
  if (const std::optional<proof::Counterexample>& found = result.verdict.counterexample) {
    for (const size_t index : sizes_of(module, function)) {
      result.sizes.emplace_back(module.sizes[index].name, found->sizes[index]);
    }
    result.explanation = sim::render(source, found->finding);
    result.command = run_command(source.path, result);
  }
  return result;
}

std::string_view name_of(proof::Outcome outcome) {
  if (outcome == proof::Outcome::kProved) return "proved";
  return outcome == proof::Outcome::kRefuted ? "refuted" : "unknown";
}

}  // namespace shardproof::report
