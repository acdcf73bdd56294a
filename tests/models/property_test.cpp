#include "ir/passes/partition.h"
#include "ir/text/parse.h"
#include "ir/text/print.h"
#include "tests/models/random_train.h"
#include "tests/models/support.h"
#include "tests/support/catch.h"
#include "tests/support/environment.h"

namespace shardproof::testing {
namespace {

// The file, and below it the plan that `partition` prints for its train.
std::string with_printed_plan(const std::string& file) {
  Module module = parse_module({"test.shard", file});
  module.functions.push_back(partition(module, module.functions[0]));
  const std::string printed = to_text(module);
  return file + printed.substr(printed.find("\nplan "));
}

}  // namespace

TEST_CASE("random trains under random shardings match their baselines", "[trains]") {
  const int64_t first = from_environment("SHARDPROOF_SEED", 0);
  for (int64_t seed = first; seed < first + from_environment("SHARDPROOF_CASES", 300); ++seed) {
    std::mt19937_64 random(seed);
    const std::string file = random_train(random);
    CAPTURE(seed, file);
    CHECK(outcome_of(parity_of(seed % 2 == 0 ? file : with_printed_plan(file))) == "match");
  }
}

}  // namespace shardproof::testing
