#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "ir/module.h"
#include "verify/proof/verdict.h"

namespace shardproof::testing {

struct Trial {
  // The file that was checked.
  std::string text;
  proof::Verdict verdict;
  // How the simulator contradicts the verdict, if it does.
  std::string objection;
};

struct Tally {
  int64_t cases = 0;
  std::map<proof::Outcome, int64_t> outcomes;
  // Each with its seed and its file.
  std::vector<std::string> failures;
  std::vector<std::string> undecided;
};

// Runs SHARDPROOF_CASES trials, or else `quick_share`, and prints the counts. Each has a seed of
// its own, from SHARDPROOF_SEED on, so that one can be repeated alone.
Tally run_campaign(const std::string& title, int64_t quick_share,
                   const std::function<void(std::mt19937_64&, Trial&)>& trial);

// The file's first func, partitioned into a plain reshard plan that takes its place.
Module planned(const std::string& text);

// Describes the first fault of a dense run on some inputs, or is empty.
std::string dense_fault(const Module& module, const Function& plan, const Sizes& sizes);

// Generous, so that a slow machine does not change a verdict.
inline constexpr double kSecondsPerProof = 60;

}  // namespace shardproof::testing
