#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/device.h"

namespace shardproof::runtime {

// Contiguous elements in a device's memory; never none.
struct Buffer {
  std::byte* data = nullptr;
  int64_t count = 0;
  DType dtype = DType::kF32;
};

struct Parcel {
  // A process of the job, which may be the caller.
  int peer = 0;
  Buffer buffer;
};

// One process's end of a library such as NCCL or MPI. Each call returns once its data has arrived.
// A `block` is what one member gives or gets, and `blocks` holds one for each, in group order.
// A combiner is a sum, a product, a maximum or a minimum.
class Wire {
 public:
  // Where a process belongs in a split.
  struct Membership {
    int group = 0;
    int index = 0;
  };

  Wire() = default;
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  virtual ~Wire() = default;

  // Every process of the job calls these two together. A member gets its new communicator.
  virtual std::optional<size_t> split(std::optional<Membership> membership) = 0;
  virtual void free_communicators() = 0;

  virtual void all_gather(size_t communicator, Buffer block, std::byte* blocks) = 0;
  virtual void all_reduce(size_t communicator, Buffer from, std::byte* to, Combiner combiner) = 0;
  virtual void reduce_scatter(size_t communicator, std::byte* blocks, Buffer block,
                              Combiner combiner) = 0;
  // The root sends the buffer, and the others fill it.
  virtual void broadcast(size_t communicator, Buffer buffer, int root) = 0;
  // All advance at once, but those between two processes keep their order.
  virtual void exchange(const std::vector<Parcel>& sends, const std::vector<Parcel>& receives) = 0;
};

}  // namespace shardproof::runtime
