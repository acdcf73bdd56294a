#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "cli/inputs.h"
#include "cli/verify_file.h"
#include "verify/report/views.h"

namespace shardproof::cli {
namespace {

using report::FileResult;

class VerifyCommand : public Command {
 public:
  Usage usage() override {
    return {"verify",
            "Prove or refute every claim in files or folders",
            "shardproof verify cases/reshard --junit results.xml",
            {{"PATH", &paths_, ".shard files, or folders to search for them", "", true},
             {"--set", &settings_, "Fix a param or a size; a list gives a result for each",
              "NAME=N,..."},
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
    if (jobs_ < 1) throw InputError("--jobs must be at least 1");
    const std::vector<Overrides> combinations = parse_settings(settings_);
    const std::vector<FileResult> results = verify_all(combinations);
    fmt::print("{}", json_ ? report::to_json(results) : report::summary(results));
    if (!junit_.empty()) write_file(junit_, report::to_junit(results, allow_unknown_));
    return exit_status_of(results, allow_unknown_);
  }

 private:
  using Task = std::packaged_task<VerifiedFile()>;

  static FileResult failed(const std::string& path, const Diagnostic& diagnostic) {
    return {.path = path, .errors = {{diagnostic, render({.path = path}, diagnostic)}}};
  }

  std::vector<Task> make_tasks(const std::vector<Overrides>& combinations) const {
    std::vector<Task> tasks;
    for (const std::string& path : paths_) {
      try {
        for (const std::string& file : shard_files(path)) {
          tasks.emplace_back(
              [this, file, &combinations] { return verify_file(file, combinations, timeout_); });
        }
      } catch (const InputError& error) {
        tasks.emplace_back(
            [result = failed(path, error.diagnostics()[0])] { return VerifiedFile{result}; });
      }
    }
    return tasks;
  }

  // Results are shown as they come, but always in the order of the files.
  std::vector<FileResult> verify_all(const std::vector<Overrides>& combinations) const {
    std::vector<Task> tasks = make_tasks(combinations);
    std::vector<std::future<VerifiedFile>> futures;
    for (Task& task : tasks) futures.push_back(task.get_future());
    std::atomic<size_t> next = 0;
    std::vector<std::jthread> workers;
    while (std::ssize(workers) < std::min({jobs_, std::ssize(tasks), kMostJobs})) {
      workers.emplace_back([&] {
        for (size_t task = next++; task < tasks.size(); task = next++) tasks[task]();
      });
    }
    std::vector<FileResult> results;
    std::set<std::string> known_names;
    for (std::future<VerifiedFile>& future : futures) {
      VerifiedFile verified = future.get();
      known_names.merge(verified.known_names);
      show(results.emplace_back(std::move(verified.result)));
    }
    for (const auto& [name, value] : combinations.front()) {
      if (known_names.contains(name)) continue;
      show(results.emplace_back(
          failed("--set", {{}, "no file has a param or size called " + name})));
    }
    return results;
  }

  void show(const FileResult& file) const {
    for (const report::FileError& error : file.errors) fmt::print(stderr, "{}", error.rendered);
    if (json_) return;
    for (const report::ClaimResult& claim : file.claims)
      fmt::print("{}", report::to_text(file.path, claim));
    std::fflush(stdout);
  }

  static constexpr int64_t kMostJobs = 256;

  std::vector<std::string> paths_;
  std::vector<std::string> settings_;
  double timeout_ = kDefaultTimeoutSeconds;
  int64_t jobs_ = std::max(1U, std::thread::hardware_concurrency());
  bool allow_unknown_ = false;
  bool json_ = false;
  std::string junit_;
};

const Registration<VerifyCommand> kRegistration;

}  // namespace
}  // namespace shardproof::cli
