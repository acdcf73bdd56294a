// Times reading, parsing and checking each plan under a folder, on one thread.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "ir/text/parse.h"
#include "verify/proof/check.h"

namespace shardproof {
namespace {

constexpr int kRuns = 3;
constexpr size_t kManyRanks = 1024;

struct Sample {
  double milliseconds = 0;
  std::string name;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

template <class Work>
double milliseconds(const Work& work) {
  const auto start = Deadline::Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(Deadline::Clock::now() - start).count();
}

// Nothing is kept from one call to the next: each starts from the text, with a new solver.
void check_plan(const SourceFile& source, size_t index) {
  const Module module = parse_module(source);
  const proof::Verdict verdict = proof::check(module, module.functions[index], Deadline::after(60));
  if (verdict.outcome == proof::Outcome::kUnknown) {
    throw std::runtime_error(fmt::format("{}: unknown: {}", source.path, verdict.reason));
  }
}

void time_folder(const std::string& folder) {
  std::map<std::string, std::vector<Sample>> classes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".shard") continue;
    const Module module = parse_module(read_source(entry.path()));
    for (size_t index = 0; index < module.functions.size(); ++index) {
      const Function& plan = module.functions[index];
      if (plan.view != View::kPlan) continue;
      std::vector<double> runs(kRuns);
      for (double& run : runs)
        run = milliseconds([&] { check_plan(read_source(entry.path()), index); });
      const Sample sample{median(runs), entry.path().filename()};
      classes[sizes_of(module, plan).empty() ? "concrete sizes" : "symbolic sizes"].push_back(
          sample);
      if (ranks_of(module, plan).size() >= kManyRanks)
        classes["1,024 ranks or more"].push_back(sample);
    }
  }
  fmt::print("{:<22}{:>6}{:>12}{:>12}{:>12}\n", "plans", "count", "median ms", "90% ms",
             "worst ms");
  for (auto& [name, samples] : classes) {
    std::ranges::sort(samples, {}, &Sample::milliseconds);
    fmt::print("{:<22}{:>6}{:>12.2f}{:>12.2f}{:>12.2f}  {}\n", name, samples.size(),
               samples[samples.size() / 2].milliseconds,
               samples[samples.size() * 9 / 10].milliseconds, samples.back().milliseconds,
               samples.back().name);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("peak memory over all plans: {} MB\n", usage.ru_maxrss / 1024);
}

// The tiny tensor is the peer: the two are timed in turn, and the ratio should be about 1.
void time_tensor_sizes() {
  const auto reshard = [](int64_t rows, int64_t columns) {
    return SourceFile{"sizes.shard", fmt::format(R"(
      mesh m = [x=4, y=2]
      plan swap(a: f32[{0}@x, {1}] partial(sum: y)) -> f32[{0}@y, {1}@x] {{
        columns = all_to_all(a, split_dim=1, concat_dim=0, over=x)
        return reduce_scatter(columns, dim=0, op=sum, over=y)
      }})",
                                                 rows, columns)};
  };
  std::vector<double> tiny(301);
  std::vector<double> large(tiny.size());
  for (size_t run = 0; run < tiny.size(); ++run) {
    tiny[run] = milliseconds([&] { check_plan(reshard(8, 8), 0); });
    large[run] = milliseconds([&] { check_plan(reshard(131072, 28672), 0); });
  }
  fmt::print("f32[131072, 28672]: {:.3f} ms; f32[8, 8]: {:.3f} ms; ratio {:.2f}\n", median(large),
             median(tiny), median(large) / median(tiny));
}

}  // namespace
}  // namespace shardproof

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: verify_bench FOLDER");
    shardproof::time_folder(argv[1]);
    shardproof::time_tensor_sizes();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
