#pragma once

#include "launch/rank/hardware.h"
#include "launch/rank/position.h"

namespace shardproof::launch {

// Runs this process's ranks of one plan.
class PlanHost {
 public:
  // All processes of the job make theirs together. The references must outlive it.
  PlanHost(Open order, Hardware& hardware, int processes, Position& position);

  Done run(const Run& order);
  Done run(const RunApart& order);

 private:
  // The tensors of the outcome are still the device's.
  void execute(const runtime::Loader& load, const Run& order, Done& done);
  Tensor to_host(const Tensor& tensor);

  Open open_;
  Hardware& hardware_;
  Position& position_;
  LoadedPlan loaded_;
  runtime::Program program_;
  // Null in a job of one process.
  runtime::Wire* wire_ = nullptr;
  runtime::Communicators communicators_;
};

}  // namespace shardproof::launch
