#include <algorithm>
#include <set>

#include "ir/ops/op_def.h"
#include "ir/scope.h"
#include "ir/text/parse.h"
#include "tests/properties/campaign.h"
#include "tests/properties/random_reshard.h"
#include "tests/support/catch.h"
#include "verify/proof/check.h"

namespace shardproof::testing {
namespace {

std::set<int64_t> indices_of(const DimShard& held) {
  std::set<int64_t> indices;
  for (int64_t run = 0; run < held.runs; ++run) {
    for (int64_t offset = 0; offset < held.filled.number(); ++offset) {
      indices.insert(held.global(run, offset).number());
    }
  }
  return indices;
}

// Whether the sizes are fixed, and each rank holds in each dim all the indices that it is to get.
bool is_in_place(const Module& module) {
  const TensorType& from = module.functions[0].argument_types[0];
  const TensorType& to = module.functions[0].result_types[0];
  if (!module.sizes.empty() || !from.partials.empty() || !to.partials.empty()) return false;
  const Sizes none;
  SizeScope scope(module, none);
  const Mesh& target = module.meshes[to.mesh];
  for (int64_t position = 0; position < target.size(); ++position) {
    const auto own = module.meshes[from.mesh].position_of(target.ranks()[position]);
    if (!own) return false;
    const Shard held = scope.shard(from, *own);
    const Shard wanted = scope.shard(to, position);
    for (size_t dim = 0; dim < held.dims.size(); ++dim) {
      if (!std::ranges::includes(indices_of(held.dims[dim]), indices_of(wanted.dims[dim]))) {
        return false;
      }
    }
  }
  return true;
}

void plan_in_place(std::mt19937_64& random, Trial& trial) {
  const auto is_sharded = [](const Dimension& dim) { return !dim.axes.empty(); };
  while (true) {
    trial.text = random_reshard(random);
    const Module drawn = parse_module({"random.shard", trial.text});
    const auto& dims = drawn.functions[0].argument_types[0].dims;
    if (std::ranges::any_of(dims, is_sharded) && is_in_place(drawn)) break;
  }
  const Module module = planned(trial.text);
  trial.verdict = proof::check(module, module.functions[0], Deadline::after(kSecondsPerProof));
  if (communicates(module.functions[0].body)) trial.objection = "the plan communicates";
}

}  // namespace

TEST_CASE("random reshards whose data is in place have no communication", "[locality]") {
  Tally tally = run_campaign("locality", 300, plan_in_place);
  CHECK(tally.failures.empty());
  CHECK(tally.outcomes[proof::Outcome::kProved] == tally.cases);
}

}  // namespace shardproof::testing
