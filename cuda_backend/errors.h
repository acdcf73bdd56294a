#pragma once

#include <stdexcept>

namespace shardproof::cuda {

// The GPU, its driver or one of its libraries has failed. A program's own fault is a FaultError.
class GpuError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The device can still be used afterwards.
class GpuOutOfMemory : public GpuError {
 public:
  using GpuError::GpuError;
};

class GpuTimedOut : public GpuError {
 public:
  using GpuError::GpuError;
};

}  // namespace shardproof::cuda
