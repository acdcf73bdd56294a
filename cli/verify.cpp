#include <fmt/core.h>

#include "cli/axis_flags.h"
#include "cli/batch.h"
#include "cli/inputs.h"
#include "cli/verify_file.h"
#include "verify/report/views.h"

namespace shardproof::cli {
namespace {

class VerifyCommand : public Command {
 public:
  Usage usage() override {
    return {"verify",
            "Prove or refute every claim in files or folders",
            "shardproof verify cases/reshard --junit results.xml",
            {{"PATH", &paths_, ".shard files, or folders to search for them", "", true},
             {"--set", &settings_, "Fix a param or a size; a list gives a result for each",
              "NAME=N,..."},
             axis_flags_.rules(),
             axis_flags_.devices(),
             {"--timeout", &timeout_, "Answer `unknown` after this long on one claim (default 60)",
              "SECONDS"},
             {"--jobs", &jobs_, "Check this many files at once (default: one for each core)", "N"},
             {"--allow-unknown", &allow_unknown_, "Exit 0, not 3, where a claim is undecided"},
             {"--json", &json_, "Print the results as one JSON object"},
             {"--junit", &junit_, "Also write the results as JUnit XML", "FILE", false,
              require_output_path}}};
  }

  ExitStatus execute() override {
    require_valid_timeout(timeout_);
    const std::vector<Overrides> combinations = parse_settings(settings_);
    const AxisConfig axes = axis_flags_.read();
    const Batch<report::ClaimResult> batch{.check =
                                               [&](const SourceFile& source) {
                                                 return verify_source(source, combinations,
                                                                      timeout_, axes);
                                               },
                                           .wanted = "plan, func or train",
                                           .jobs = jobs_,
                                           .shows_results = !json_};
    const std::vector<report::FileResult> results = batch.run(paths_, combinations);
    fmt::print("{}", json_ ? report::to_json(results) : report::summary(results));
    if (!junit_.empty()) write_file(junit_, report::to_junit(results, allow_unknown_));
    return exit_status_of(report::worst_standing(results), allow_unknown_);
  }

 private:
  std::vector<std::string> paths_;
  std::vector<std::string> settings_;
  AxisFlags axis_flags_;
  double timeout_ = kDefaultTimeoutSeconds;
  int64_t jobs_ = default_jobs();
  bool allow_unknown_ = false;
  bool json_ = false;
  std::string junit_;
};

const Registration<VerifyCommand> kRegistration;

}  // namespace
}  // namespace shardproof::cli
