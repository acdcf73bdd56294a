#pragma once

#include <memory>
#include <string>

#include "launch/launcher.h"
#include "sim/backend.h"

namespace shardproof::launch {

// One plan on the processes of a backend.
class Job final : public sim::Backend {
 public:
  // Rehearses the plan on shapes, and throws FaultError before any rank has it if it could hang or
  // mismatch. `source` must lead to that plan, which must outlive the job.
  Job(const Launcher& launcher, const PlanSource& source, const Module& module,
      const Function& plan, Sizes sizes);

  // What runs the ranks, as in "4 NCCL ranks sharing 1 GPU (NVIDIA H100)".
  std::string description() const;
  sim::Outcome run(const sim::Loader& load, const sim::RunOptions& options) override;
  double seconds() const override { return seconds_; }
  // No process holds more than its own shards.
  void run_apart(const RunApart& order);

 private:
  std::vector<int64_t> ranks_in(int process) const;
  std::vector<Done> ask(const std::function<Order(int process)>& order_for);

  const Module& module_;
  const Function& plan_;
  Sizes sizes_;
  std::vector<int64_t> ranks_;
  bool is_one_process_;
  std::shared_ptr<Crew> crew_;
  double seconds_ = 0;
};

}  // namespace shardproof::launch
