#include "ir/small_sizes.h"
#include "ir/text/parse.h"
#include "ir/text/print.h"
#include "tests/properties/campaign.h"
#include "tests/properties/random_reshard.h"
#include "tests/support/catch.h"
#include "verify/proof/check.h"

namespace shardproof::testing {
namespace {

void plan_prove_and_run(std::mt19937_64& random, Trial& trial) {
  trial.text = random_reshard(random);
  trial.text = to_text(planned(trial.text));
  const Module module = parse_module({"planned.shard", trial.text});
  const Function& plan = module.functions[0];
  trial.verdict = proof::check(module, plan, Deadline::after(kSecondsPerProof));
  if (trial.verdict.counterexample) {
    trial.objection = "refuted: " + trial.verdict.counterexample->finding.fault.message;
  }
  std::vector<Sizes> tried = small_sizes(module, plan, 12);
  tried.push_back(module.default_sizes());
  for (const Sizes& sizes : tried) trial.objection += dense_fault(module, plan, sizes);
}

}  // namespace

TEST_CASE("plans between random layouts are proved, and right in the simulator", "[planner]") {
  const Tally tally = run_campaign("planner", 300, plan_prove_and_run);
  CHECK(tally.failures.empty());
  CHECK(std::ssize(tally.undecided) <= tally.cases / 1000);
}

}  // namespace shardproof::testing
