#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ir/groups.h"
#include "sim/names.h"

namespace shardproof::sim {

struct TracedStep {
  int line = 0;
  // "whole = all_gather(dim=0) among [0, 3] -> f32[6, 2]"
  std::string text;
};

// Each rank's steps, up to where it ended or stuck.
class Trace {
 public:
  Trace(const Module& module, const Function& plan) : groups_(module), plan_(plan) {}

  // Adds to this trace.
  runtime::Observer observer();
  const std::map<int64_t, std::vector<TracedStep>>& ranks() const { return ranks_; }

 private:
  GroupTable groups_;
  const Function& plan_;
  std::map<int64_t, std::vector<TracedStep>> ranks_;
};

}  // namespace shardproof::sim
