#include <nlohmann/json.hpp>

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

}  // namespace

std::string to_json(const std::vector<FileResult>& files, const std::string& program) {
  Json json{{"version", kFormatVersion}, {"results", Json::array()}, {"errors", Json::array()}};
  for (const FileResult& file : files) {
    for (const ClaimResult& claim : file.claims)
      json["results"].push_back(claim_json(file.path, claim));
    for (const FileError& error : file.errors) {
      Json entry{{"file", file.path}};
      entry.update(diagnostic_json(error.diagnostic));
      json["errors"].push_back(std::move(entry));
    }
  }
  if (!program.empty()) json["program"] = program;
  return dump(json) + "\n";
}

std::string valid_utf8(const std::string& text) {
  return Json::parse(dump(text)).get<std::string>();
}

}  // namespace shardproof::report
