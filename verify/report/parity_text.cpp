#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "verify/report/parity_result.h"
#include "verify/report/views.h"

namespace shardproof::report {
namespace {

std::string what_matched(const ParityResult& result) {
  const parity::Verdict& verdict = result.verdict;
  const std::string_view outside =
      !result.has_outside_run ? ""
      : result.has_outside_gradients
          ? "; so does the outside run"
          : "; so does the outside run's loss, but it saved no gradients";
  return fmt::format("{} tensors agree over {} step{} in {} on {} rank{}{}; loss {:.4g} to {:.4g}",
                     verdict.tensors.size(), verdict.steps.size(),
                     verdict.steps.size() == 1 ? "" : "s", name_of(result.dtype), result.ranks,
                     result.ranks == 1 ? "" : "s", outside, verdict.steps.front().loss,
                     verdict.steps.back().loss);
}

}  // namespace

std::string headline(const std::string& path, const ParityResult& result) {
  const parity::Outcome outcome = result.verdict.outcome;
  std::string text = outcome == parity::Outcome::kMatch      ? what_matched(result)
                     : outcome == parity::Outcome::kMismatch ? result.message
                                                             : result.verdict.reason;
  if (result.is_expected_to_fail) {
    text += result.standing() == Standing::kHolds ? ", as expected"
            : result.expected_kind
                ? fmt::format(", but its `expect` line says {}", name_of(*result.expected_kind))
                : ", but its `expect` line says that it fails";
  }
  return fmt::format("{:<8} {}:{} {}: {}", name_of(outcome), path, result.location.line,
                     result.title(), text);
}

std::string to_text(const std::string& path, const ParityResult& result) {
  std::string text = headline(path, result) + '\n';
  if (result.backend)
    text += indented("ran in the simulator, and as " + result.backend->description);
  if (result.verdict.outcome == parity::Outcome::kMismatch)
    return text + indented(result.explanation + "repeat with: " + result.command);
  if (const int64_t count = result.replayed_choices(); count > 0) {
    text += indented(
        fmt::format("note: near-ties in top_k that took the baseline's choice: {}", count));
  }
  if (!result.verdict.not_paired.empty()) {
    text +=
        indented(fmt::format("note: not compared, as the two sides annotate them unequally often "
                             "or with other shapes: {}",
                             fmt::join(result.verdict.not_paired, ", ")));
  }
  if (result.verdict.lost_in_rounding.empty()) return text;
  return text + indented(fmt::format("note: mostly rounding, so barely checked: {}",
                                     fmt::join(result.verdict.lost_in_rounding, ", ")));
}

std::string summary(const std::vector<ParityFile>& files) {
  std::map<parity::Outcome, int> counts;
  size_t bad_files = 0;
  for (const ParityFile& file : files) {
    bad_files += file.errors.empty() ? 0 : 1;
    for (const ParityResult& result : file.claims) ++counts[result.verdict.outcome];
  }
  std::string text =
      fmt::format("{} match, {} mismatch, {} unknown", counts[parity::Outcome::kMatch],
                  counts[parity::Outcome::kMismatch], counts[parity::Outcome::kUnknown]);
  if (bad_files > 0)
    text += fmt::format("; bad input in {} file{}", bad_files, bad_files == 1 ? "" : "s");
  if (counts[parity::Outcome::kMatch] > 0)
    text +=
        "\nA match covers these sizes and this data, to within the baseline's own rounding; it is "
        "no proof.";
  return text + '\n';
}

}  // namespace shardproof::report
