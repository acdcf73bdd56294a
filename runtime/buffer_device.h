#pragma once

#include <cstddef>

#include "runtime/device.h"
#include "runtime/host_tensor.h"

namespace shardproof::runtime {

// A Device that holds real elements: each tensor is one row-major buffer in the dtype's own bits,
// as a HostTensor is.
class BufferDevice : public Device {
 public:
  virtual Tensor upload(const HostTensor& tensor) = 0;
  // Waits for the work that makes the tensor.
  virtual HostTensor download(const Tensor& tensor) = 0;
  // A new tensor, which the caller fills through `address` before any kernel reads it.
  virtual Tensor allocate(const LocalType& type) = 0;
  // In the device's memory. Only a tensor from `allocate` may be written.
  virtual std::byte* address(const Tensor& tensor) = 0;
};

}  // namespace shardproof::runtime
