#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/parity/data.h"

// The folder through which a run in another framework is compared; docs/parity.md has its layout.
// Errors are InputErrors.
namespace shardproof::parity {

// Writes the first weights and state, each step's inputs, and last of all the manifest.
void export_run(const std::string& folder, const Function& train, const Data& data, int64_t steps,
                std::optional<DType> floats);

// What an export was made with, where the folder has a manifest.
struct Exported {
  int64_t seed = 0;
  std::optional<DType> floats;
};
Exported read_manifest(const std::string& folder);

struct OutsideRun {
  std::vector<double> losses;
  // For each weight, a stack over the first steps. Empty if the run saved only losses.
  std::vector<HostTensor> gradients;
};

// Also gives `data` whatever the folder holds of an export.
OutsideRun read_outside_run(const std::string& folder, const Function& train, Data& data);

}  // namespace shardproof::parity
