#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/buffer_device.h"
#include "sim/names.h"

// Checks what a real transport has done, step by step.
namespace shardproof::sim {

// One step of one rank, in the CPU's tensors.
struct Exchange {
  // A collective's operand and any counts, or the payload of each send.
  std::vector<Tensor> given;
  std::vector<Tensor> received;
};

// By rank.
using Exchanges = std::map<int64_t, std::vector<Exchange>>;

// Passes steps on to another transport, and keeps a copy of what went in and came out.
class RecordingTransport final : public runtime::Transport {
 public:
  RecordingTransport(runtime::Transport& inner, runtime::BufferDevice& device, Exchanges& record)
      : inner_(inner), device_(device), record_(record) {}

  void post(int64_t rank, const Step& step) override;
  void leave(int64_t rank, Location location) override { inner_.leave(rank, location); }
  std::optional<runtime::Completion> wait() override;

 private:
  runtime::Transport& inner_;
  runtime::BufferDevice& device_;
  Exchanges& record_;
};

// Gives the simulator what the ranks gave at each step, and throws FaultError where they received
// something else. Moved data must be the same bits. A reduction over n ranks may be off by n steps
// of its dtype, times the same reduction of the magnitudes, which bounds every order of rounding.
void audit(const Module& module, const Function& plan, const Sizes& sizes, const Exchanges& record);

}  // namespace shardproof::sim
