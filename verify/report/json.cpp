#include <nlohmann/json.hpp>

#include "verify/report/parity_result.h"
#include "verify/report/views.h"

namespace shardproof::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

Json diagnostic_json(const Diagnostic& diagnostic) {
  return {{"line", diagnostic.location.line},
          {"column", diagnostic.location.column},
          {"message", diagnostic.message}};
}

Json counterexample_json(const ClaimResult& claim) {
  const sim::Finding& finding = claim.verdict.counterexample->finding;
  Json json{{"sizes", Json::object()}};
  for (const auto& [name, value] : claim.sizes) json["sizes"][name] = value;
  json["smallest"] = claim.verdict.counterexample->is_smallest;
  if (finding.fault.rank) json["rank"] = *finding.fault.rank;
  if (finding.element) {
    json["result"] = finding.element->result;
    json["index"] = finding.element->index;
    json["wanted"] = finding.wanted;
    json["actual"] = finding.actual;
  }
  json["message"] = finding.fault.message;
  json["notes"] = Json::array();
  for (const Diagnostic& note : finding.fault.notes) json["notes"].push_back(diagnostic_json(note));
  json["command"] = claim.command;
  return json;
}

Json claim_json(const std::string& path, const ClaimResult& claim) {
  const proof::Verdict& verdict = claim.verdict;
  Json json{{"file", path}, {"name", claim.name}, {"verdict", name_of(verdict.outcome)}};
  if (verdict.counterexample) json["kind"] = name_of(verdict.counterexample->finding.fault.kind);
  json["line"] = claim.blamed().line;
  json["column"] = claim.blamed().column;
  json["ok"] = claim.standing() == Standing::kHolds;
  json["set"] = claim.settings;
  json["assumptions"] = claim.assumptions;
  if (claim.expectation) {
    json["expect"] = claim.expectation->kind ? name_of(*claim.expectation->kind) : "refuted";
  }
  if (verdict.outcome == proof::Outcome::kProved) {
    json["covers"] = claim.claim + " " + claim.covers;
    json["method"] =
        verdict.method == proof::Method::kListedRanks ? "listed_ranks" : "general_rank";
  } else if (verdict.counterexample) {
    json["counterexample"] = counterexample_json(claim);
  } else {
    json["reason"] = verdict.reason;
  }
  return json;
}

Json difference_json(const parity::Difference& difference) {
  Json json{{"step", difference.step}, {"tensor", difference.tensor}};
  if (difference.rank) json["rank"] = *difference.rank;
  json.update({{"index", difference.index},
               {"wanted", difference.wanted},
               {"actual", difference.actual},
               {"error", difference.gap.error},
               {"tolerance", difference.gap.tolerance},
               {"pattern", difference.pattern},
               {"others", difference.others}});
  return json;
}

Json tensors_json(const std::vector<parity::TensorRecord>& tensors) {
  Json json = Json::array();
  for (const parity::TensorRecord& tensor : tensors) {
    json.push_back({{"name", tensor.name},
                    {"step", tensor.step},
                    {"error", tensor.gap.error},
                    {"tolerance", tensor.gap.tolerance}});
  }
  return json;
}

Json backend_json(const ParityResult& result) {
  Json json{{"name", result.backend->name},
            {"description", result.backend->description},
            {"fails_alone", result.verdict.is_backends_alone},
            {"loss", Json::array()},
            {"seconds", Json::array()},
            {"simulator_seconds", Json::array()},
            {"tensors", tensors_json(result.verdict.backend_tensors)}};
  for (const parity::StepRecord& step : result.verdict.steps) {
    json["loss"].push_back(step.on_backend->loss);
    json["seconds"].push_back(step.on_backend->seconds);
    json["simulator_seconds"].push_back(step.seconds);
  }
  return json;
}

Json claim_json(const std::string& path, const ParityResult& result) {
  const parity::Verdict& verdict = result.verdict;
  Json json{{"file", path},
            {"name", result.name},
            {"verdict", name_of(verdict.outcome)},
            {"line", result.blamed().line},
            {"column", result.blamed().column},
            {"ok", result.standing() == Standing::kHolds},
            {"set", result.settings},
            {"ranks", result.ranks},
            {"seed", result.seed},
            {"dtype", name_of(result.dtype)},
            {"steps", verdict.steps.size()},
            {"loss", Json::array()},
            {"baseline_loss", Json::array()},
            {"tensors", tensors_json(verdict.tensors)},
            {"lost_in_rounding", verdict.lost_in_rounding},
            {"not_paired", verdict.not_paired},
            {"command", result.command}};
  for (const parity::StepRecord& step : verdict.steps) {
    json["loss"].push_back(step.loss);
    json["baseline_loss"].push_back(step.baseline_loss);
    for (const auto& [name, values] : step.recorded) json["recorded"][name].push_back(values);
    if (step.outside_loss) json["outside_loss"].push_back(*step.outside_loss);
  }
  json["replayed_choices"] = result.replayed_choices();
  for (const ScheduledWork& work : result.schedule) {
    json["schedule"].push_back({{"stage", result.meshes[work.stage_mesh].name()},
                                {"microbatch", work.microbatch},
                                {"pass", work.is_backward ? "backward" : "forward"},
                                {"slot", work.slot}});
  }
  if (result.backend) json["backend"] = backend_json(result);
  if (verdict.outcome == parity::Outcome::kUnknown) json["reason"] = verdict.reason;
  if (verdict.outcome != parity::Outcome::kMismatch) return json;
  json["kind"] = name_of(result.kind());
  json["message"] = result.message;
  if (verdict.difference) json["difference"] = difference_json(*verdict.difference);
  return json;
}

template <class Result>
Json envelope(const std::vector<FileOf<Result>>& files) {
  Json json{{"version", kFormatVersion}, {"results", Json::array()}, {"errors", Json::array()}};
  for (const FileOf<Result>& file : files) {
    for (const Result& claim : file.claims) json["results"].push_back(claim_json(file.path, claim));
    for (const FileError& error : file.errors) {
      Json entry{{"file", file.path}};
      entry.update(diagnostic_json(error.diagnostic));
      json["errors"].push_back(std::move(entry));
    }
  }
  return json;
}

}  // namespace

std::string to_json(const std::vector<FileResult>& files, const std::string& program) {
  Json json = envelope(files);
  if (!program.empty()) json["program"] = program;
  return dump(json) + "\n";
}

std::string to_json(const std::vector<ParityFile>& files) { return dump(envelope(files)) + "\n"; }

std::string valid_utf8(const std::string& text) {
  return Json::parse(dump(text)).get<std::string>();
}

}  // namespace shardproof::report
