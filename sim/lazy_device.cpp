#include "sim/lazy_device.h"

#include <fmt/core.h>

#include "ir/limits.h"

namespace shardproof::sim {
namespace {

Tensor handle_of(const LazyTensor& tensor) { return {Tensor(), &tensor}; }

}  // namespace

Tensor LazyDevice::launch(Kernel kernel) {
  bytes_ += kernel.operands.size() * (sizeof(Tensor) + sizeof(int64_t));
  LazyTensor& tensor = add(std::move(kernel.result),
                           kernel.site.op != nullptr ? kernel.site.op->location : Location{});
  if (kernel.kind == KernelKind::kConcat) {
    int64_t end = 0;
    for (const Tensor& piece : kernel.operands) {
      end += piece->extent(kernel.dim);
      tensor.ends.push_back(end);
    }
  }
  tensor.kernel = std::move(kernel);
  return handle_of(tensor);
}

Loader LazyDevice::loader(const Function& plan) {
  return [this, &plan](size_t argument, const Shard& shard) {
    const TensorType& type = plan.argument_types[argument];
    LazyTensor& tensor = add({type.dtype, shard.shape()}, type.location);
    tensor.argument = argument;
    tensor.shard.emplace(shard);
    tensor.addend = shard.addend.number();
    return handle_of(tensor);
  };
}

Tensor LazyDevice::name_whole(const Tensor& whole, size_t argument) {
  LazyTensor& tensor = add(whole->type, {});
  tensor.kernel = {.kind = KernelKind::kDeliver, .operands = {whole}};
  tensor.argument = argument;
  return handle_of(tensor);
}

LazyTensor& LazyDevice::add(LocalType type, Location location) {
  bytes_ += sizeof(LazyTensor) + type.shape.size() * sizeof(Term);
  if (bytes_ > static_cast<size_t>(limits::kSimulatedBytes)) {
    throw InputError(location, fmt::format("the record of this run is over the limit of {} GiB",
                                           limits::kSimulatedBytes >> 30));
  }
  return tensors_.emplace_back(std::move(type));
}

}  // namespace shardproof::sim
