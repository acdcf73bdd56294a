#include "tests/properties/campaign.h"

#include <fmt/format.h>

#include <numeric>

#include "ir/passes/partition.h"
#include "ir/text/parse.h"
#include "sim/dense_run.h"
#include "tests/support/environment.h"

namespace shardproof::testing {

Tally run_campaign(const std::string& title, int64_t quick_share,
                   const std::function<void(std::mt19937_64&, Trial&)>& trial) {
  Tally tally{from_environment("SHARDPROOF_CASES", quick_share)};
  const int64_t first_seed = from_environment("SHARDPROOF_SEED", 0);
  for (int64_t seed = first_seed; seed < first_seed + tally.cases; ++seed) {
    std::mt19937_64 random(seed);
    Trial made;
    try {
      trial(random, made);
    } catch (const std::exception& error) {
      made.objection = std::string("exception: ") + error.what();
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

std::string dense_fault(const Module& module, const Function& plan, const Sizes& sizes) {
  // Of any four seeds in a row, one draws large and small magnitudes.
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
