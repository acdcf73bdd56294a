#pragma once

#include <cstdint>

#include "runtime/buffer_device.h"
#include "sim/cpu/tensor.h"
#include "sim/inputs.h"
#include "sim/names.h"

namespace shardproof::sim {

// Sees the scores of each `top_k`, and may change what it has chosen.
using TopKHook = std::function<void(const HostTensor& scores, HostTensor& chosen)>;

// Computes in each dtype's own precision, rounding after every step of a reduction as a ring does.
// Junk is NaN in a float tensor, and different garbage each time in any other.
class CpuDevice final : public runtime::BufferDevice {
 public:
  // Without `bounds_rounding` no tensor has slack, and arithmetic is many times faster.
  explicit CpuDevice(int64_t seed = 0, bool bounds_rounding = true)
      : garbage_(seed), bounds_rounding_(bounds_rounding) {}

  void set_top_k_hook(TopKHook hook) { top_k_hook_ = std::move(hook); }
  Tensor launch(Kernel kernel) override;
  Tensor upload(const HostTensor& tensor) override { return on_cpu(tensor); }
  HostTensor download(const Tensor& tensor) override { return host_of(tensor); }
  Tensor allocate(const LocalType& type) override { return on_cpu(HostTensor(type)); }
  std::byte* address(const Tensor& tensor) override {
    return const_cast<std::byte*>(host_of(tensor).data());
  }
  // Makes the plan's arguments from `inputs`, which must outlive the loader.
  Loader loader(const Function& plan, const Inputs& inputs);

 private:
  HostTensor compute(const Kernel& kernel);
  HostTensor junk(const LocalType& type);

  uint64_t garbage_;
  bool bounds_rounding_;
  TopKHook top_k_hook_;
};

}  // namespace shardproof::sim
