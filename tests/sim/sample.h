#pragma once

#include <optional>
#include <string>

#include "ir/text/parse.h"
#include "sim/dense_run.h"
#include "sim/replay.h"

namespace shardproof::sim {

// A file whose last function is the plan under test.
struct Sample {
  explicit Sample(const std::string& text, const Overrides& overrides = {})
      : source{"t.shard", text}, module(parse_module(source, overrides)) {}

  std::optional<Finding> replayed(const std::optional<Element>& suspect = {}) const {
    return replay(module, plan, sizes, suspect, deadline);
  }
  std::optional<Finding> dense(const InputRecipe& recipe = {}) const {
    return run_densely(module, plan, sizes, recipe);
  }
  std::optional<Finding> arbitrated(const InputRecipe& recipe = {}) const {
    const Inputs inputs(module, plan, recipe);
    return DenseRun(module, plan, sizes, inputs, deadline).judge();
  }

  SourceFile source;
  Module module;
  const Function& plan = module.functions.back();
  Sizes sizes = module.default_sizes();
  Deadline deadline;
};

// "kind at line: message", or "none".
inline std::string summary(const std::optional<Finding>& finding) {
  if (!finding) return "none";
  const Fault& fault = finding->fault;
  return std::string(name_of(fault.kind)) + " at " + std::to_string(fault.location.line) + ": " +
         fault.message;
}

// "line: message" of the InputError that `work` throws.
template <class Work>
std::string refusal(const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    return std::to_string(error.diagnostics()[0].location.line) + ": " + error.what();
  }
  return "accepted";
}

}  // namespace shardproof::sim
