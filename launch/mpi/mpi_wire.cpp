#include "launch/mpi/mpi_wire.h"

#include <fmt/core.h>
#include <mpi.h>

#include <climits>
#include <cstring>
#include <stdexcept>

#include "launch/mpi/world.h"
#include "runtime/host_tensor.h"

namespace shardproof::launch {
namespace {

using runtime::Buffer;
using runtime::Combiner;
using runtime::HostTensor;
using runtime::Parcel;

int count_of(Buffer buffer) {
  if (buffer.count > INT_MAX) {
    throw std::runtime_error(fmt::format("{} elements in one message are over MPI's limit of {}",
                                         buffer.count, INT_MAX));
  }
  return static_cast<int>(buffer.count);
}

// MPI has no 16-bit floats, so those are moved as bits.
MPI_Datatype type_of(Buffer buffer) {
  switch (buffer.dtype) {
    case DType::kF64:
      return MPI_DOUBLE;
    case DType::kF32:
      return MPI_FLOAT;
    case DType::kI64:
      return MPI_INT64_T;
    case DType::kI32:
      return MPI_INT32_T;
    case DType::kBool:
      return MPI_UINT8_T;
    default:
      return MPI_UINT16_T;
  }
}

MPI_Op operation_of(Combiner combiner) {
  if (combiner == Combiner::kAdd) return MPI_SUM;
  if (combiner == Combiner::kMul) return MPI_PROD;
  return combiner == Combiner::kMax ? MPI_MAX : MPI_MIN;
}

// Calls `reduce(from, to)`, in f32 if the elements are 16-bit floats.
template <class Reduce>
void widening(Buffer from, Buffer to, const Reduce& reduce) {
  if (from.dtype != DType::kBF16 && from.dtype != DType::kF16) return reduce(from.data, to);
  HostTensor narrow(from.dtype, {from.count});
  std::memcpy(narrow.data(), from.data, narrow.byte_count());
  HostTensor total(DType::kF32, {to.count});
  reduce(runtime::converted(narrow, DType::kF32).data(),
         Buffer{total.data(), to.count, DType::kF32});
  narrow = runtime::converted(total, to.dtype);
  std::memcpy(to.data, narrow.data(), narrow.byte_count());
}

class MpiWire final : public runtime::Wire {
 public:
  std::optional<size_t> split(std::optional<Membership> membership) override {
    MPI_Comm made = MPI_COMM_NULL;
    require_mpi(MPI_Comm_split(MPI_COMM_WORLD, membership ? membership->group : MPI_UNDEFINED,
                               membership ? membership->index : 0, &made));
    if (!membership) return std::nullopt;
    communicators_.push_back(made);
    return communicators_.size() - 1;
  }

  void free_communicators() override {
    for (MPI_Comm& communicator : communicators_) require_mpi(MPI_Comm_free(&communicator));
    communicators_.clear();
  }

  void all_gather(size_t communicator, Buffer block, std::byte* blocks) override {
    require_mpi(MPI_Allgather(block.data, count_of(block), type_of(block), blocks, count_of(block),
                              type_of(block), communicators_[communicator]));
  }

  void all_reduce(size_t communicator, Buffer from, std::byte* to, Combiner combiner) override {
    widening(from, {to, from.count, from.dtype}, [&](const std::byte* addends, Buffer total) {
      require_mpi(MPI_Allreduce(addends, total.data, count_of(total), type_of(total),
                                operation_of(combiner), communicators_[communicator]));
    });
  }

  void reduce_scatter(size_t communicator, std::byte* blocks, Buffer block,
                      Combiner combiner) override {
    int members = 0;
    require_mpi(MPI_Comm_size(communicators_[communicator], &members));
    widening({blocks, block.count * members, block.dtype}, block,
             [&](const std::byte* addends, Buffer total) {
               require_mpi(MPI_Reduce_scatter_block(addends, total.data, count_of(total),
                                                    type_of(total), operation_of(combiner),
                                                    communicators_[communicator]));
             });
  }

  void broadcast(size_t communicator, Buffer buffer, int root) override {
    require_mpi(MPI_Bcast(buffer.data, count_of(buffer), type_of(buffer), root,
                          communicators_[communicator]));
  }

  void exchange(const std::vector<Parcel>& sends, const std::vector<Parcel>& receives) override {
    std::vector<MPI_Request> requests(sends.size() + receives.size());
    MPI_Request* next = requests.data();
    for (const auto& [peer, buffer] : receives) {
      require_mpi(MPI_Irecv(buffer.data, count_of(buffer), type_of(buffer), peer, 0, MPI_COMM_WORLD,
                            next++));
    }
    for (const auto& [peer, buffer] : sends) {
      require_mpi(MPI_Isend(buffer.data, count_of(buffer), type_of(buffer), peer, 0, MPI_COMM_WORLD,
                            next++));
    }
    require_mpi(
        MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
  }

 private:
  std::vector<MPI_Comm> communicators_;
};

}  // namespace

std::unique_ptr<runtime::Wire> make_mpi_wire() { return std::make_unique<MpiWire>(); }

}  // namespace shardproof::launch
