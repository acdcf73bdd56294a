#include "sim/shape_device.h"

#include <algorithm>

#include "ir/limits.h"

namespace shardproof::sim {
namespace {

// Stops just past the limit, so that no sum of sizes overflows.
int64_t capped_bytes(const LocalType& type) {
  constexpr auto kCap = static_cast<double>(limits::kSimulatedBytes + 1);
  auto bytes = static_cast<double>(byte_size(type.dtype));
  for (const Term extent : type.shape) {
    bytes = std::min(kCap, bytes * static_cast<double>(extent.number()));
  }
  return static_cast<int64_t>(bytes);
}

class CountedTensor final : public runtime::TensorData {
 public:
  CountedTensor(LocalType local_type, int64_t& live_bytes)
      : TensorData(std::move(local_type)), bytes_(capped_bytes(type)), live_bytes_(live_bytes) {
    live_bytes_ += bytes_;
  }
  ~CountedTensor() override { live_bytes_ -= bytes_; }

 private:
  int64_t bytes_;
  int64_t& live_bytes_;
};

}  // namespace

Tensor ShapeDevice::launch(Kernel kernel) {
  if (kernel.kind == KernelKind::kDeliver) {
    // A collective's inner kernels have no place in the source; its delivery does.
    if (first_excess_ == Location{}) first_excess_ = kernel.site.op->location;
    return kernel.operands[0];
  }
  return allocate(std::move(kernel.result),
                  kernel.site.op != nullptr ? kernel.site.op->location : Location{});
}

Loader ShapeDevice::loader(const Function& plan) {
  return [this, &plan](size_t argument, const Shard& shard) {
    const TensorType& type = plan.argument_types[argument];
    return allocate({type.dtype, shard.shape()}, type.location);
  };
}

Tensor ShapeDevice::allocate(LocalType type, Location location) {
  Tensor tensor = std::make_shared<CountedTensor>(std::move(type), live_bytes_);
  if (live_bytes_ > limits::kSimulatedBytes && !first_excess_) first_excess_ = location;
  return tensor;
}

}  // namespace shardproof::sim
