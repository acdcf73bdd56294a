// `shardproof run`: executes a plan on the simulator and compares its results with its claim.
#include <fmt/format.h>

#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/axis_flags.h"
#include "cli/command.h"
#include "cli/inputs.h"
#include "ir/passes/partition.h"
#include "runtime/npy.h"
#include "sim/dense_run.h"
#include "sim/exact_run.h"
#include "sim/input_files.h"
#include "sim/render.h"
#include "sim/trace.h"

namespace shardproof::cli {
namespace {

using Json = nlohmann::ordered_json;

sim::Element parse_element(const std::string& text) {
  const auto refuse = [&] {
    throw InputError(fmt::format("--element {}: write RESULT:RANK:INDEX, as in 0:1:2,0", text));
  };
  const auto number = [&](const std::string& digits) {
    int64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, value);
    if (error != std::errc() || stop != end || value < 0) refuse();
    return value;
  };
  std::istringstream parts(text);
  std::string result;
  std::string rank;
  std::getline(parts, result, ':');
  std::getline(parts, rank, ':');
  sim::Element element{static_cast<size_t>(number(result)), number(rank)};
  for (std::string item; std::getline(parts, item, ',');) element.index.push_back(number(item));
  return element;
}

// One run, and what came of it.
struct Job {
  const SourceFile& source;
  const Module& module;
  const Function& plan;
  const Sizes& sizes;
  sim::Trace trace{module, plan};
  std::optional<sim::Finding> finding;
  // What was found right, if there is no finding.
  std::string summary;
  std::vector<std::string> written;
};

void print_text(const Job& job) {
  for (const auto& [rank, steps] : job.trace.ranks()) {
    fmt::print("rank {}\n", rank);
    for (const sim::TracedStep& step : steps) fmt::print("  line {:<4} {}\n", step.line, step.text);
  }
  std::string sizes;
  for (const size_t size : sizes_of(job.module, job.plan)) {
    sizes += fmt::format("{} {}={}", sizes.empty() ? " with" : ",", job.module.sizes[size].name,
                         job.sizes[size]);
  }
  const size_t ranks = ranks_of(job.module, job.plan).size();
  fmt::print("{} on {} simulated rank{}{}: {}\n", job.plan.name, ranks, ranks == 1 ? "" : "s",
             sizes, job.finding ? "failed" : job.summary);
  if (job.finding) fmt::print("{}", sim::render(job.source, *job.finding));
  for (const std::string& path : job.written) fmt::print("wrote {}\n", path);
}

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

void print_json(const Job& job) {
  Json result{{"file", job.source.path},
              {"name", job.plan.name},
              {"verdict", job.finding ? "failed" : "passed"},
              {"ranks", ranks_of(job.module, job.plan).size()},
              {"sizes", Json::object()},
              {"outputs", job.written}};
  for (const size_t size : sizes_of(job.module, job.plan)) {
    result["sizes"][job.module.sizes[size].name] = job.sizes[size];
  }
  if (job.finding) result.update(finding_json(*job.finding));
  for (const auto& [rank, steps] : job.trace.ranks()) {
    for (const sim::TracedStep& step : steps) {
      result["trace"].push_back({{"rank", rank}, {"line", step.line}, {"step", step.text}});
    }
  }
  const Json envelope{{"version", 1}, {"results", Json::array({std::move(result)})}};
  fmt::print("{}\n", envelope.dump(-1, ' ', false, Json::error_handler_t::replace));
}

class RunCommand final : public Command {
 public:
  Usage usage() override {
    return {.name = "run",
            .summary = "Execute a plan or func, and compare its results with its claim",
            .example = "shardproof run gather.shard --input a=a.npy --output out --trace",
            .flags = {
                {"FILE", &path_, "A .shard file", "", true},
                {"--name", &name_, "The plan or func to run, if the file has several", "NAME"},
                {"--set", &settings_, "Fix a param or a size", "NAME=VALUE"},
                axis_flags_.rules(),
                axis_flags_.devices(),
                {"--backend", &backend_, "Where to run; this build has only sim", "BACKEND"},
                {"--input", &input_flags_, "An argument's global tensor; others are generated",
                 "NAME=FILE.npy"},
                {"--output", &output_, "Write the global results as DIR/result0.npy and so on",
                 "DIR", false, require_output_path},
                {"--shards", &shards_, "With --output, also write each rank's shard"},
                {"--seed", &recipe_.seed, "Choose the generated inputs", "S"},
                {"--peak", &recipe_.peak, "Let this addend decide every partial max or min", "A"},
                {"--element", &element_, "Allocate nothing, and follow this one element exactly",
                 "RESULT:RANK:I,J"},
                {"--trace", &trace_, "Print each rank's steps"},
                {"--json", &json_, "Print the result as JSON"},
            }};
  }

  ExitStatus execute() override {
    require_consistent_flags();
    const Overrides overrides = parse_single_setting(settings_);
    const AxisConfig axes = axis_flags_.read();
    return with_source(path_, [&](const SourceFile& source) {
      const Module module = parse_module(source, overrides, std::nullopt, axes);
      require_known_names(overrides, module);
      const Function& chosen = choose_function(module, name_);
      Sizes sizes = module.default_sizes();
      const sim::GivenInputs given = sim::read_input_files(module, chosen, input_flags_, sizes);
      const Function plan = chosen.view == View::kFunc ? partition(module, chosen) : chosen;
      Job job{source, module, plan, sizes};
      run(job, sim::Inputs(module, plan, recipe_, &given));
      (json_ ? print_json : print_text)(job);
      return job.finding ? ExitStatus::kRefuted : ExitStatus::kHolds;
    });
  }

 private:
  void require_consistent_flags() const {
    if (backend_ != "sim") {
      throw InputError(fmt::format("--backend {}: this build has only sim", backend_));
    }
    if (shards_ && output_.empty()) throw InputError("--shards needs --output");
    if (!element_.empty() && !output_.empty()) {
      throw InputError("--element computes no tensors, so --output would have none to write");
    }
    if (recipe_.peak.value_or(0) < 0) throw InputError("--peak counts addends from 0");
  }

  void run(Job& job, const sim::Inputs& inputs) const {
    try {
      if (trace_)
        sim::rehearse(job.module, job.plan, job.sizes, no_deadline_, job.trace.observer());
      if (!element_.empty()) return follow_element(job, inputs);
      sim::DenseRun dense(job.module, job.plan, job.sizes, inputs, no_deadline_);
      job.finding = dense.judge();
      job.summary = "every result is as claimed";
      if (!output_.empty()) write_results(job, dense);
    } catch (const FaultError& error) {
      job.finding = sim::Finding{.fault = error.fault()};
    }
  }

  void follow_element(Job& job, const sim::Inputs& inputs) const {
    const sim::Element element = parse_element(element_);
    sim::ExactRun exact(job.module, job.plan, job.sizes, no_deadline_);
    if (const std::optional<std::string> objection = exact.objection_to(element)) {
      throw InputError(fmt::format("--element {}: {}", element_, *objection));
    }
    sim::ElementCheck check(exact, element);
    job.finding = check.judge(inputs);
    job.summary = fmt::format("[{}] on rank {} is {}, as claimed", fmt::join(element.index, ", "),
                              element.rank, check.wanted_text());
  }

  void write_results(Job& job, sim::DenseRun& dense) const {
    std::error_code error;
    std::filesystem::create_directories(output_, error);
    if (error) throw InputError(fmt::format("cannot make {}: {}", output_, error.message()));
    const auto write = [&](const std::string& name, const sim::HostTensor& tensor) {
      job.written.push_back((std::filesystem::path(output_) / name).string());
      runtime::write_npy(job.written.back(), tensor);
    };
    for (size_t i = 0; i < job.plan.result_types.size(); ++i) {
      write(fmt::format("result{}.npy", i), dense.global_result(i));
      if (!shards_) continue;
      for (const int64_t rank : job.module.meshes[job.plan.result_types[i].mesh].ranks()) {
        write(fmt::format("result{}.rank{}.npy", i, rank), dense.shard(i, rank));
      }
    }
  }

  std::string path_;
  std::string name_;
  std::vector<std::string> settings_;
  AxisFlags axis_flags_;
  std::string backend_ = "sim";
  std::vector<std::string> input_flags_;
  std::string output_;
  bool shards_ = false;
  sim::InputRecipe recipe_;
  std::string element_;
  bool trace_ = false;
  bool json_ = false;
  Deadline no_deadline_;
};

const Registration<RunCommand> kRegistration;

}  // namespace
}  // namespace shardproof::cli
