#pragma once

#include "runtime/buffer_device.h"
#include "sim/cpu_device.h"

namespace shardproof::testing {

// Runs each kernel on the CPU and on another device, and throws std::logic_error unless both give
// the same result or the same fault. Only rounding that depends on the order of a sum, or on the
// maths library, may differ, and then both go on from the CPU's result.
class TwinDevice final : public runtime::Device {
 public:
  explicit TwinDevice(runtime::BufferDevice& subject) : subject_(subject) {}

  runtime::Tensor launch(runtime::Kernel kernel) override;
  runtime::Tensor upload(const runtime::HostTensor& tensor);

 private:
  std::vector<double> allowed_errors(runtime::Kernel kernel, const runtime::HostTensor& wanted);

  runtime::BufferDevice& subject_;
  sim::CpuDevice cpu_{0, false};
};

}  // namespace shardproof::testing
