#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "ir/text/parse.h"

namespace shardproof::launch {

// What a rank's process needs to arrive at the driver's plan, with the same source lines.
struct PlanSource {
  SourceFile file;
  Overrides settings;
  std::optional<DType> floats;
  AxisConfig axes;
  // Of a plan, or of a func to partition.
  std::string name;
  bool fixes_sizes = false;
};

struct LoadedPlan {
  explicit LoadedPlan(const PlanSource& source);

  Module module;
  Function plan;
};

// Differs where two machines have read different imports.
size_t fingerprint(const Module& module, const Function& plan);

}  // namespace shardproof::launch
