#pragma once

#include <string>

#include "verify/parity/baseline.h"
#include "verify/parity/ledger.h"

namespace shardproof::parity {

// The part of a train that follows its gradients, in its own precision and in the yardstick's.
struct Optimizers {
  WholeStep own;
  WholeStep other;
  bool is_f64 = false;
};

// A plan that trains in one place, the simulator or a backend, and is judged against the baseline.
class Contender {
 public:
  // `backend` is null for the simulator. The arguments must outlive the contender.
  Contender(const Module& module, const Function& train, const Function& plan,
            sim::Backend* backend);

  Ledger& ledger() { return ledger_; }
  // Takes a step from the baseline's arguments, and one from its own. Throws FaultError.
  void run(const Tensors& arguments, Baseline& baseline);
  // Judges the first of those two.
  void compare(const Tensors& arguments, Baseline& baseline, Optimizers& optimizers);

 private:
  void run_freely(std::vector<Distributed> shards);
  HostTensor assembled(const Distributed& tensor) const;
  void compare_result(size_t result, Baseline& baseline, size_t in_baseline,
                      Tensor before = nullptr);
  void compare_watched(Baseline& baseline, bool gradients);
  void compare_update(const Tensors& arguments, Optimizers& optimizers);

  const Function& train_;
  const Training& training_;
  std::vector<size_t> carried_;
  ShardedStep sharded_;
  RankResults ranks_;
  // The last results of the free-running plan.
  std::vector<Distributed> free_;
  Ledger ledger_;
};

// As in "the gradient of w".
std::string result_name(const Function& train, size_t result);

}  // namespace shardproof::parity
