#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/source.h"
#include "sim/replay.h"
#include "sim/trace.h"
#include "verify/report/parity_result.h"

namespace shardproof::cli {

// What came of `shardproof run`.
struct RunResult {
  const SourceFile& source;
  const Module& module;
  const Function& plan;
  const Sizes& sizes;
  sim::Trace trace{module, plan};
  std::optional<sim::Finding> finding;
  // What was found right, if there is no finding.
  std::string summary;
  bool has_compared_values = true;
  std::vector<std::string> written;
  // Empty unless ranks were really launched.
  std::optional<report::BackendUsed> backend;
  double backend_seconds = 0;
};

void print_text(const RunResult& run);
void print_json(const RunResult& run);

}  // namespace shardproof::cli
