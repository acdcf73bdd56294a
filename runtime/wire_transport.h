#pragma once

#include <cstdint>
#include <vector>

#include "runtime/buffer_device.h"
#include "runtime/communicators.h"
#include "runtime/transport.h"

namespace shardproof::runtime {

// Carries out the steps of this process's one rank over a Wire. A Wire checks nothing, so the plan
// must have passed a rehearsal.
class WireTransport final : public Transport {
 public:
  // Process i runs `ranks[i]`, and these ascend. The references must outlive the transport.
  WireTransport(const Module& module, BufferDevice& device, Wire& wire,
                const Communicators& communicators, std::vector<int64_t> ranks)
      : groups_(module),
        device_(device),
        wire_(wire),
        communicators_(communicators),
        ranks_(std::move(ranks)) {}

  void post(int64_t rank, const Step& step) override;
  void leave(int64_t /*rank*/, Location /*location*/) override {}
  std::optional<Completion> wait() override;

 private:
  // A run of a tensor's elements, to or from a rank.
  struct Part {
    int64_t peer = 0;
    Tensor tensor;
    int64_t first = 0;
    int64_t count = 0;
  };

  Buffer buffer_of(const Tensor& tensor);
  void exchange(const std::vector<Part>& sends, const std::vector<Part>& receives);
  std::vector<Tensor> run_batch(const Step& step);
  Tensor run_collective(const Step& step);
  Tensor reduce(const Call& call, const Members& members, const Tensor& operand);
  Tensor all_to_all(const Call& call, const Members& members, const Tensor& operand);
  Tensor ragged_all_to_all(const Step& step, const Members& members);
  void require_agreed_counts(const Step& step, const Members& members, const HostTensor& counts);

  GroupTable groups_;
  BufferDevice& device_;
  Wire& wire_;
  const Communicators& communicators_;
  std::vector<int64_t> ranks_;
  int64_t rank_ = 0;
  const Step* posted_ = nullptr;
};

}  // namespace shardproof::runtime
