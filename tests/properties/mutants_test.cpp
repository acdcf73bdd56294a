#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "ir/small_sizes.h"
#include "ir/text/parse.h"
#include "ir/text/print.h"
#include "sim/dense_run.h"
#include "tests/properties/campaign.h"
#include "tests/properties/mutate.h"
#include "tests/properties/random_reshard.h"
#include "tests/support/catch.h"
#include "verify/proof/check.h"

namespace shardproof::testing {
namespace {

// All of 1 to 66 for one size, and all pairs that add up to at most 12 for two.
constexpr size_t kSmallSizes = 66;
constexpr int64_t kOtherSeeds = 128;

// Each right plan among the examples, last in a module of its own.
std::vector<Module> written_plans() {
  std::set<std::filesystem::path> files{std::filesystem::directory_iterator("cases/reshard"), {}};
  std::vector<Module> modules;
  for (const std::filesystem::path& file : files) {
    const Module whole = parse_module(read_source(file));
    for (Function plan : whole.functions) {
      if (plan.view != View::kPlan || plan.expectation) continue;
      Module& module = modules.emplace_back(whole);
      module.functions.clear();
      if (const Function* spec = whole.spec_of(plan)) {
        module.functions.push_back(*spec);
        plan.implements = 0;
      }
      module.functions.push_back(plan);
    }
  }
  return modules;
}

Module random_mutant(std::mt19937_64& random, std::string& text) {
  static const std::vector<Module> kWritten = written_plans();
  while (true) {
    Module module =
        random() % 4 == 0 ? kWritten[random() % kWritten.size()] : planned(random_reshard(random));
    int edits = random() % 8 == 0 ? 2 : 1;
    for (int draws = 0; edits > 0 && draws < 20; ++draws) {
      edits -= mutate(module, module.functions.back(), random) ? 1 : 0;
    }
    if (edits > 0) continue;
    text = to_text(module);
    try {
      return parse_module({"mutant.shard", text});
    } catch (const InputError&) {
      continue;
    }
  }
}

std::pair<int64_t, Sizes> order_of(const Module& module, const Sizes& sizes) {
  Sizes used;
  for (const size_t index : sizes_of(module, module.functions.back())) used.push_back(sizes[index]);
  return {std::accumulate(used.begin(), used.end(), int64_t{0}), used};
}

// Whether a run on whole tensors, which the checker never makes, has a fault too.
bool shows_in_dense_run(const Module& module, const proof::Counterexample& found) {
  const Function& plan = module.functions.back();
  const Deadline never;
  const auto shows_with = [&](const sim::InputRecipe& recipe) {
    const sim::Inputs inputs(module, plan, recipe);
    return sim::DenseRun(module, plan, found.sizes, inputs, never).judge().has_value();
  };
  try {
    if (shows_with(found.finding.inputs)) return true;
    // The replay was exact, and on the same inputs rounding can swallow the difference.
    for (int64_t seed = 0; seed < kOtherSeeds; ++seed) {
      if (shows_with({seed})) return true;
    }
    return false;
  } catch (const FaultError& error) {
    return error.fault().kind == found.finding.fault.kind;
  }
}

std::string objection_to(const Module& module, const proof::Verdict& verdict) {
  const Function& plan = module.functions.back();
  const std::optional<proof::Counterexample>& found = verdict.counterexample;
  if (found && !shows_in_dense_run(module, *found)) {
    return "refuted, but the dense run passes: " + found->finding.fault.message;
  }
  if (verdict.outcome == proof::Outcome::kUnknown || (found && !found->is_smallest)) return {};
  for (const Sizes& sizes : small_sizes(module, plan, kSmallSizes)) {
    if (found && order_of(module, sizes) >= order_of(module, found->sizes)) break;
    const std::string fault = dense_fault(module, plan, sizes);
    if (!fault.empty()) return (found ? "not the smallest: " : "proved, but ") + fault;
  }
  return {};
}

void check_mutant(std::mt19937_64& random, Trial& trial) {
  const Module module = random_mutant(random, trial.text);
  trial.verdict = proof::check(module, module.functions.back(), Deadline::after(kSecondsPerProof));
  trial.objection = objection_to(module, trial.verdict);
}

}  // namespace

TEST_CASE("the checker and the simulator agree on mutants of right plans", "[mutants]") {
  Tally tally = run_campaign("mutants", 400, check_mutant);
  CHECK(tally.failures.empty());
  CHECK(std::ssize(tally.undecided) <= tally.cases / 1000);
  // Mutants that were all right, or all wrong, would test one verdict only.
  CHECK(tally.outcomes[proof::Outcome::kProved] >= tally.cases / 20);
  CHECK(tally.outcomes[proof::Outcome::kRefuted] >= tally.cases / 2);
}

}  // namespace shardproof::testing
