#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "runtime/interpreter.h"

namespace shardproof::runtime {

// Makes the tensor that holds `shard` of an argument.
using Loader = std::function<Tensor(size_t argument, const Shard& shard)>;

// How one rank ended.
struct Returned {
  // One for each result; null for what it did not return.
  std::vector<Tensor> results;
  Location location;
};

// By rank.
using Outcome = std::map<int64_t, Returned>;

// The rank's shard of each argument of the plan, or null outside that argument's mesh.
std::vector<Tensor> load_arguments(const Context& context, const Function& plan, int64_t rank,
                                   const Loader& load);

// Runs these ranks of a plan to their ends, and requires that each returns the dtypes and local
// shapes of the result types. Throws as Interpreter::advance does.
Outcome run_ranks(const Context& context, const Program& plan, const std::vector<int64_t>& ranks,
                  const Loader& load, Transport& transport);

}  // namespace shardproof::runtime
