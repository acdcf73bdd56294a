#pragma once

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

inline const HostTensor& host_of(const Tensor& tensor) { return CpuTensor::of(tensor).host; }

inline Tensor on_cpu(HostTensor host, double slack = 0) {
  return std::make_shared<CpuTensor>(std::move(host), slack);
}

}  // namespace shardproof::sim
