#include "runtime/wire_transport.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "runtime/blocks.h"
#include "runtime/kernels.h"
#include "runtime/row_counts.h"

namespace shardproof::runtime {

void WireTransport::post(int64_t rank, const Step& step) {
  rank_ = rank;
  posted_ = &step;
}

std::optional<Completion> WireTransport::wait() {
  const Step* step = std::exchange(posted_, nullptr);
  if (step == nullptr) return std::nullopt;
  return Completion{rank_,
                    step->collective ? std::vector{run_collective(*step)} : run_batch(*step)};
}

Buffer WireTransport::buffer_of(const Tensor& tensor) {
  return {device_.address(tensor), count_of(tensor->type), tensor->type.dtype};
}

// Both ends of an empty message know it to be empty, and leave it out.
void WireTransport::exchange(const std::vector<Part>& sends, const std::vector<Part>& receives) {
  const auto parcels = [&](const std::vector<Part>& parts) {
    std::vector<Parcel> made;
    for (const Part& part : parts) {
      if (part.count == 0) continue;
      const DType dtype = part.tensor->type.dtype;
      made.push_back(
          {process_of(ranks_, part.peer),
           {device_.address(part.tensor) + part.first * byte_size(dtype), part.count, dtype}});
    }
    return made;
  };
  wire_.exchange(parcels(sends), parcels(receives));
}

std::vector<Tensor> WireTransport::run_batch(const Step& step) {
  std::vector<Part> sends;
  for (const Transfer& send : step.sends)
    sends.push_back({send.peer, send.payload, 0, count_of(send.type)});
  std::vector<Part> receives;
  std::vector<Tensor> received;
  for (const Transfer& receive : step.receives) {
    receives.push_back({receive.peer, received.emplace_back(device_.allocate(receive.type)), 0,
                        count_of(receive.type)});
  }
  exchange(sends, receives);
  return received;
}

Tensor WireTransport::run_collective(const Step& step) {
  const Call& call = *step.collective;
  const Members& members = groups_.members(call.group, rank_).ranks;
  const int64_t size = call.group.size;
  const int64_t own = call.group.own_index.number();
  const int64_t count = count_of(call.result);
  if (count == 0) return device_.allocate(call.result);
  if (call.op->kind == OpKind::kRaggedAllToAll) return ragged_all_to_all(step, members);
  if (size == 1) return step.operand;
  switch (call.op->kind) {
    case OpKind::kAllGather: {
      const Tensor blocks = device_.allocate(packed_type(call.result, call.dim, size));
      wire_.all_gather(communicators_.at(members), buffer_of(step.operand),
                       device_.address(blocks));
      return unpacked(device_, blocks, call.result);
    }
    case OpKind::kAllReduce:
    case OpKind::kReduceScatter:
      return reduce(call, members, step.operand);
    case OpKind::kAllToAll:
      return all_to_all(call, members, step.operand);
    case OpKind::kBroadcast: {
      const int64_t root = call.root_index.number();
      Tensor result = root == own ? step.operand : device_.allocate(call.result);
      wire_.broadcast(communicators_.at(members), buffer_of(result), static_cast<int>(root));
      return result;
    }
    case OpKind::kShift: {
      const int64_t shift = call.offset.number();
      Tensor result = device_.allocate(call.result);
      exchange({{members[(own + shift) % size], step.operand, 0, count}},
               {{members[(own + size - shift) % size], result, 0, count}});
      return result;
    }
    default:
      throw std::logic_error("the transport lacks a collective");
  }
}

// NCCL's own average scales each addend by a rounded 1/n, which is 0.2% off for three ranks in
// bf16.
Tensor WireTransport::reduce(const Call& call, const Members& members, const Tensor& operand) {
  const bool averages = call.reduce == ReduceOp::kAvg;
  const Combiner combiner =
      averages ? Combiner::kAdd : effective(combiner_of(call.reduce), call.result.dtype);
  const size_t communicator = communicators_.at(members);
  Tensor total = device_.allocate(call.result);
  if (call.op->kind == OpKind::kAllReduce) {
    wire_.all_reduce(communicator, buffer_of(operand), device_.address(total), combiner);
  } else {
    const Tensor blocks = packed(device_, operand, call.dim, call.group.size);
    wire_.reduce_scatter(communicator, device_.address(blocks), buffer_of(total), combiner);
  }
  if (!averages) return total;
  return device_.launch({.kind = KernelKind::kCombine,
                         .result = call.result,
                         .operands = {total},
                         .combiner = Combiner::kDiv,
                         .scalar = {.integer = call.group.size},
                         .scalar_operand = 1});
}

Tensor WireTransport::all_to_all(const Call& call, const Members& members, const Tensor& operand) {
  const int64_t size = call.group.size;
  const int64_t block = count_of(call.result) / size;
  const Tensor outgoing = packed(device_, operand, call.split_dim, size);
  const Tensor incoming = device_.allocate(packed_type(call.result, call.dim, size));
  std::vector<Part> sends;
  std::vector<Part> receives;
  for (int64_t i = 0; i < size; ++i) {
    sends.push_back({members[i], outgoing, i * block, block});
    receives.push_back({members[i], incoming, i * block, block});
  }
  exchange(sends, receives);
  return unpacked(device_, incoming, call.result);
}

// The counts come from the data, so no rehearsal has compared them, and a message of another size
// than its receiver expects would hang or corrupt memory.
void WireTransport::require_agreed_counts(const Step& step, const Members& members,
                                          const HostTensor& counts) {
  const int64_t size = std::ssize(members);
  const int64_t own = step.collective->group.own_index.number();
  const Tensor announced = device_.allocate({counts.dtype(), {size}});
  std::vector<Part> sends;
  std::vector<Part> receives;
  for (int64_t i = 0; i < size; ++i) {
    sends.push_back({members[i], step.counts, own * size + i, 1});
    receives.push_back({members[i], announced, i, 1});
  }
  exchange(sends, receives);
  const HostTensor heard = device_.download(announced);
  for (int64_t i = 0; i < size; ++i) {
    if (heard.at(i) == counts.at(i * size + own)) continue;
    fail_at({step.collective->op, rank_},
            fmt::format("member {} has other counts than member {}", own, i),
            FaultKind::kCollectiveMismatch);
  }
}

Tensor WireTransport::ragged_all_to_all(const Step& step, const Members& members) {
  const Call& call = *step.collective;
  const Site site{call.op, rank_};
  const int64_t size = call.group.size;
  const int64_t own = call.group.own_index.number();
  const int64_t bound = call.offset.number();
  const int64_t width = count_of(call.result) / bound;
  const HostTensor counts = device_.download(step.counts);
  if (size > 1) require_agreed_counts(step, members, counts);
  std::vector<Part> sends;
  std::vector<Part> receives;
  int64_t sent = 0;
  int64_t filled = 0;
  for (int64_t i = 0; i < size; ++i) {
    const int64_t outgoing = std::get<int64_t>(counts.at(own * size + i));
    const int64_t incoming = std::get<int64_t>(counts.at(i * size + own));
    add_rows(site, sent, outgoing, step.operand->extent(0), "the operand");
    add_rows(site, filled, incoming, bound, "the bound");
    sends.push_back({members[i], step.operand, (sent - outgoing) * width, outgoing * width});
    receives.push_back({members[i], nullptr, (filled - incoming) * width, incoming * width});
  }
  LocalType rows = call.result;
  rows.shape[0] = filled;
  Tensor arrived = size == 1 ? slice(device_, step.operand, 0, 0, filled) : device_.allocate(rows);
  for (Part& receive : receives) receive.tensor = arrived;
  if (size > 1) exchange(sends, receives);
  rows.shape[0] = bound - filled;
  return concat(device_, {std::move(arrived), zeros(device_, site, rows)}, 0);
}

}  // namespace shardproof::runtime
