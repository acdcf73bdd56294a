#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/device.h"

namespace shardproof::runtime {

// One end of a message.
struct Transfer {
  const Op* op = nullptr;
  int64_t peer = 0;
  LocalType type;
  // Null for a receive.
  Tensor payload;
};

// The communication at which a rank blocks: one collective, or one batch of sends and receives,
// which is never empty.
struct Step {
  std::optional<Call> collective;
  Tensor operand;
  // Of a ragged all-to-all.
  Tensor counts;
  // Each in program order.
  std::vector<Transfer> sends;
  std::vector<Transfer> receives;
};

struct Completion {
  int64_t rank = 0;
  // A collective's result, or a tensor for each of a batch's receives.
  std::vector<Tensor> received;
};

// Carries out the steps of the ranks in this process. Faults are thrown as FaultError.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // Starts the rank's next step, which stays in place until `wait` has reported it.
  virtual void post(int64_t rank, const Step& step) = 0;
  // The rank has ended, at `location`.
  virtual void leave(int64_t rank, Location location) = 0;
  // A posted step that has finished, or nothing once every rank has left.
  virtual std::optional<Completion> wait() = 0;
};

}  // namespace shardproof::runtime
