#pragma once

#include <cstdint>
#include <optional>

#include "sim/names.h"

namespace shardproof::sim {

// Holds no data: it only counts the bytes that a dense run would keep alive.
class ShapeDevice final : public Device {
 public:
  Tensor launch(Kernel kernel) override;
  // Makes the plan's arguments.
  Loader loader(const Function& plan);

  // Where the live bytes first passed limits::kSimulatedBytes, if they did.
  std::optional<Location> first_excess() const { return first_excess_; }

 private:
  Tensor allocate(LocalType type, Location location);

  int64_t live_bytes_ = 0;
  std::optional<Location> first_excess_;
};

}  // namespace shardproof::sim
