#pragma once

#include <cstdint>
#include <vector>

#include "runtime/device.h"

// Spells ops as kernels, for any Device.
namespace shardproof::runtime {

// An op with no communication. `operands` are its tensor operands.
Tensor compute(Device& device, Site site, Call call, std::vector<Tensor> operands);

Tensor slice(Device& device, Tensor whole, size_t dim, int64_t start, int64_t length);
Tensor concat(Device& device, std::vector<Tensor> pieces, size_t dim);
Tensor reshape(Device& device, Tensor tensor, Shape shape);
Tensor cast(Device& device, Tensor tensor, DType dtype);
Tensor reduce(Device& device, std::vector<Tensor> addends, ReduceOp op);
Tensor zeros(Device& device, Site site, LocalType type);
Tensor deliver(Device& device, Site site, Tensor tensor);

// What `combiner` amounts to on `dtype`: on bool a sum is a maximum and a product a minimum.
Combiner effective(Combiner combiner, DType dtype);
Combiner combiner_of(ReduceOp op);

}  // namespace shardproof::runtime
