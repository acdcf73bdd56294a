#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/fault.h"

namespace shardproof::parity {

enum class Outcome : uint8_t { kMatch, kMismatch, kUnknown };

// Both are relative to the largest magnitude in the baseline's tensor. A NaN makes the error
// infinite.
struct Gap {
  double error = 0;
  double tolerance = 0;

  bool differs() const { return !(error <= tolerance); }
  double share() const { return error == 0 ? 0 : error / tolerance; }
};

// The first tensor that differs.
struct Difference {
  int64_t step = 0;
  std::string tensor;
  Location location;
  // Empty for a tensor of an outside run.
  std::optional<int64_t> rank;
  // The element that differs most, by its global index.
  std::vector<int64_t> index;
  double wanted = 0;
  double actual = 0;
  Gap gap;
  // As in "2.00 times the baseline: the size of axis dp"; empty if none was found.
  std::string pattern;
  // The other tensors that differ at that step.
  std::vector<std::string> others;
};

// How near one tensor came to its tolerance, at its worst.
struct TensorRecord {
  std::string name;
  int64_t step = 0;
  Gap gap;
  // Over all steps.
  double least_tolerance = 0;
};

// As the simulator's numbers in StepRecord.
struct BackendStep {
  double loss = 0;
  Gap gap;
  double seconds = 0;
};

struct StepRecord {
  // Of two runs that each go on from their own weights.
  double loss = 0;
  double baseline_loss = 0;
  std::optional<double> outside_loss;
  // Of the tensor that came nearest to its tolerance.
  Gap gap;
  // What the baseline gave to `record`, by name and summed over the step.
  std::map<std::string, std::vector<double>> recorded;
  // The rows of `top_k` whose near-tie fell otherwise in the plan, and took the baseline's choice.
  int64_t replayed_choices = 0;
  // Of one run of the plan.
  double seconds = 0;
  std::optional<BackendStep> on_backend;
};

struct Verdict {
  Outcome outcome = Outcome::kMatch;
  // A mismatch has one of these two. A fault ends the plan, and the training.
  std::optional<Difference> difference;
  std::optional<Fault> fault;
  // Of kUnknown.
  std::string reason;
  // Whether the simulator has not met what makes it a mismatch or unknown.
  bool is_backends_alone = false;
  std::vector<StepRecord> steps;
  // In the order in which a step compares them.
  std::vector<TensorRecord> tensors;
  std::vector<TensorRecord> backend_tensors;
  // The tensors that were mostly rounding at every step, so that matching says little of them.
  std::vector<std::string> lost_in_rounding;
  // Names that both sides annotate, but not equally often or with other shapes.
  std::set<std::string> not_paired;
};

}  // namespace shardproof::parity
