#include "tests/properties/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ir/passes/partition.h"
#include "ir/scope.h"
#include "ir/text/parse.h"
#include "sim/dense_run.h"

namespace shardproof::testing {
namespace {

// Far enough for three sizes that are each a multiple of 24.
constexpr int64_t kLargestSum = 120;

int64_t from_environment(const char* name, int64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoll(value) : otherwise;
}

// Gives the sizes from `used[next]` on all the values that add up to `sum`, in ascending order.
void for_each_split(const std::vector<size_t>& used, size_t next, int64_t sum, Sizes& sizes,
                    const std::function<void()>& visit) {
  const bool is_last = next + 1 == used.size();
  for (int64_t value = is_last ? std::max<int64_t>(sum, 1) : 1; value <= sum; ++value) {
    sizes[used[next]] = value;
    if (is_last) return visit();
    for_each_split(used, next + 1, sum - value, sizes, visit);
  }
}

}  // namespace

Tally run_campaign(const std::string& title, int64_t quick_share,
                   const std::function<void(std::mt19937_64&, Trial&)>& trial) {
  Tally tally{from_environment("SHARDPROOF_CASES", quick_share)};
  const int64_t first_seed = from_environment("SHARDPROOF_SEED", 0);
  for (int64_t seed = first_seed; seed < first_seed + tally.cases; ++seed) {
    std::mt19937_64 random(seed);
    Trial made;
    const auto start = Deadline::Clock::now();
    try {
      trial(random, made);
    } catch (const std::exception& error) {
      made.objection = std::string("exception: ") + error.what();
    }
    const double took = std::chrono::duration<double>(Deadline::Clock::now() - start).count();
    if (took > 1 && std::getenv("SLOW")) {
      fmt::print("SLOW seed {} {:.1f}s {}\n{}\n", seed, took, made.verdict.reason, made.text);
      std::fflush(stdout);
    }
    ++tally.outcomes[made.verdict.outcome];
    const auto described = [&](const std::string& why) {
      return fmt::format("seed {}: {}\n{}", seed, why, made.text);
    };
    if (!made.objection.empty()) {
      tally.failures.push_back(described(made.objection));
    } else if (made.verdict.outcome == proof::Outcome::kUnknown) {
      tally.undecided.push_back(described("unknown: " + made.verdict.reason));
    }
  }
  for (const auto* reports : {&tally.failures, &tally.undecided}) {
    for (const std::string& report : *reports) fmt::print("{}\n", report);
  }
  fmt::print("{}: {} cases, {} proved, {} refuted, {} unknown, {} contradicted\n", title,
             tally.cases, tally.outcomes[proof::Outcome::kProved],
             tally.outcomes[proof::Outcome::kRefuted], tally.undecided.size(),
             tally.failures.size());
  return tally;
}

Module planned(const std::string& text) {
  Module module = parse_module({"random.shard", text});
  module.functions[0] = partition(module, module.functions[0]);
  module.functions[0].implements.reset();
  return module;
}

std::vector<Sizes> small_sizes(const Module& module, const Function& plan, size_t count) {
  const std::vector<size_t> used = sizes_of(module, plan);
  Sizes sizes = module.default_sizes();
  if (used.empty()) return {sizes};
  const std::vector<Expr> assumptions = assumptions_of(module, plan);
  SizeScope scope(module, sizes);
  const auto holds = [&](const Expr& assumption) { return scope.condition(assumption).is_true(); };
  std::vector<Sizes> found;
  for (int64_t sum = 1; sum <= kLargestSum && found.size() < count; ++sum) {
    for_each_split(used, 0, sum, sizes, [&] {
      if (found.size() < count && std::ranges::all_of(assumptions, holds)) found.push_back(sizes);
    });
  }
  return found;
}

std::string dense_fault(const Module& module, const Function& plan, const Sizes& sizes) {
  // Of any four seeds in a row, one draws from the whole range of the dtype.
  const int64_t seed = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  for (int64_t offset = 0; offset < (sizes.empty() ? 4 : 1); ++offset) {
    if (const auto finding = sim::run_densely(module, plan, sizes, {seed + offset})) {
      return fmt::format("at sizes [{}] with seed {}, {}", fmt::join(sizes, ", "), seed + offset,
                         finding->fault.message);
    }
  }
  return {};
}

}  // namespace shardproof::testing
