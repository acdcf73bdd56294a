#pragma once

#include <cstdint>

#include "sim/inputs.h"
#include "sim/names.h"

namespace shardproof::sim {

struct CpuTensor final : runtime::TensorData {
  CpuTensor(HostTensor elements, double error_bound)
      : TensorData(elements.type()), host(std::move(elements)), slack(error_bound) {}

  static const CpuTensor& of(const Tensor& tensor) {
    return static_cast<const CpuTensor&>(*tensor);
  }

  HostTensor host;
  // Times a float's epsilon, this bounds how far rounding in arithmetic may have moved any element.
  // It is zero for data that was only moved and cast, and infinite where nothing bounds it.
  double slack;
};

// Computes in each dtype's own precision, rounding after every step of a reduction as a ring does.
// Junk is NaN in a float tensor, and different garbage each time in any other.
class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int64_t seed = 0) : garbage_(seed) {}

  Tensor launch(Kernel kernel) override;
  // Makes the plan's arguments from `inputs`, which must outlive the loader.
  Loader loader(const Function& plan, const Inputs& inputs);

 private:
  HostTensor junk(const LocalType& type);

  uint64_t garbage_;
};

}  // namespace shardproof::sim
