#pragma once

#include <mutex>

#include "ir/ops/op_def.h"
#include "launch/messages.h"

namespace shardproof::launch {

// Where in the source this process is, for another thread to report.
class Position {
 public:
  void reach(const Op& op) {
    const std::scoped_lock lock(mutex_);
    beat_ = {op.location, beat_.ops + 1, op_def(op.kind).effect != Effect::kLocal};
  }

  Beat beat() const {
    const std::scoped_lock lock(mutex_);
    return beat_;
  }

 private:
  mutable std::mutex mutex_;
  Beat beat_;
};

}  // namespace shardproof::launch
