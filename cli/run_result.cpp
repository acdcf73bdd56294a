#include "cli/run_result.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/render.h"

namespace shardproof::cli {
namespace {

using Json = nlohmann::ordered_json;

Json finding_json(const sim::Finding& finding) {
  const Fault& fault = finding.fault;
  Json json{{"kind", name_of(fault.kind)},
            {"line", fault.location.line},
            {"message", fault.message},
            {"notes", Json::array()}};
  if (fault.rank) json["rank"] = *fault.rank;
  for (const Diagnostic& note : fault.notes) {
    json["notes"].push_back({{"line", note.location.line}, {"message", note.message}});
  }
  if (finding.element) {
    json.update({{"result", finding.element->result},
                 {"index", finding.element->index},
                 {"wanted", finding.wanted},
                 {"actual", finding.actual}});
  }
  return json;
}

}  // namespace

void print_text(const RunResult& run) {
  for (const auto& [rank, steps] : run.trace.ranks()) {
    fmt::print("rank {}\n", rank);
    for (const sim::TracedStep& step : steps) fmt::print("  line {:<4} {}\n", step.line, step.text);
  }
  std::string sizes;
  for (const size_t size : sizes_of(run.module, run.plan)) {
    sizes += fmt::format("{} {}={}", sizes.empty() ? " with" : ",", run.module.sizes[size].name,
                         run.sizes[size]);
  }
  const size_t ranks = ranks_of(run.module, run.plan).size();
  const std::string place = run.backend
                                ? run.backend->description
                                : fmt::format("{} simulated rank{}", ranks, ranks == 1 ? "" : "s");
  fmt::print("{} on {}{}: {}\n", run.plan.name, place, sizes, run.finding ? "failed" : run.summary);
  if (run.finding) fmt::print("{}", sim::render(run.source, *run.finding));
  for (const std::string& path : run.written) fmt::print("wrote {}\n", path);
}

void print_json(const RunResult& run) {
  Json result{{"file", run.source.path},
              {"name", run.plan.name},
              {"verdict", run.finding               ? "failed"
                          : run.has_compared_values ? "passed"
                                                    : "ran"},
              {"ranks", ranks_of(run.module, run.plan).size()},
              {"sizes", Json::object()},
              {"outputs", run.written}};
  for (const size_t size : sizes_of(run.module, run.plan)) {
    result["sizes"][run.module.sizes[size].name] = run.sizes[size];
  }
  if (run.backend) {
    result["backend"] = {{"name", run.backend->name},
                         {"description", run.backend->description},
                         {"seconds", run.backend_seconds}};
  }
  if (run.finding) result.update(finding_json(*run.finding));
  for (const auto& [rank, steps] : run.trace.ranks()) {
    for (const sim::TracedStep& step : steps) {
      result["trace"].push_back({{"rank", rank}, {"line", step.line}, {"step", step.text}});
    }
  }
  const Json envelope{{"version", 1}, {"results", Json::array({std::move(result)})}};
  fmt::print("{}\n", envelope.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace shardproof::cli
