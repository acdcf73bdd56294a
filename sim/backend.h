#pragma once

#include "sim/choices.h"
#include "sim/names.h"

namespace shardproof::sim {

struct RunOptions {
  // Hears of annotations, though only once the run has ended.
  runtime::Watcher watcher;
  // Near-ties in `top_k` take these, as `replayer(epsilon)` has it.
  Choices* choices = nullptr;
  double epsilon = 0;
  // Whether to hold all that the ranks sent and received against the simulator, as `audit` does.
  bool audits = false;
};

// Runs one plan somewhere other than in the simulator. It takes and gives the CPU's tensors.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // Throws FaultError for a fault of the plan or the audit, and InputError if a rank is lost.
  virtual Outcome run(const Loader& load, const RunOptions& options) = 0;
  // Of the slowest rank in the latest run, from its first op to its last.
  virtual double seconds() const = 0;
};

}  // namespace shardproof::sim
