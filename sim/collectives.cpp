#include "sim/collectives.h"

#include <algorithm>
#include <stdexcept>

#include "runtime/kernels.h"

namespace shardproof::sim {
namespace {

std::vector<Tensor> scatter(Device& device, const Tensor& whole, size_t dim, int64_t members) {
  const int64_t length = whole->extent(dim) / members;
  std::vector<Tensor> pieces(members);
  for (int64_t i = 0; i < members; ++i) {
    pieces[i] = runtime::slice(device, whole, dim, i * length, length);
  }
  return pieces;
}

std::vector<Tensor> all_to_all(Device& device, const Call& call, std::vector<Tensor> operands) {
  const int64_t members = call.group.size;
  const Tensor joined = runtime::concat(device, std::move(operands), call.dim);
  if (call.split_dim != call.dim) return scatter(device, joined, call.split_dim, members);
  // The senders get a dim of their own, so that one slice takes a piece from each.
  Shape by_sender = call.result.shape;
  by_sender.insert(by_sender.begin() + static_cast<ptrdiff_t>(call.dim), members);
  std::vector<Tensor> pieces =
      scatter(device, runtime::reshape(device, joined, by_sender), call.dim + 1, members);
  for (Tensor& piece : pieces) piece = runtime::reshape(device, piece, call.result.shape);
  return pieces;
}

}  // namespace

std::vector<Tensor> collective_results(Device& device, const Call& call,
                                       std::vector<Tensor> operands) {
  const int64_t members = call.group.size;
  const auto to_all = [&](const Tensor& tensor) { return std::vector<Tensor>(members, tensor); };
  switch (call.op->kind) {
    case OpKind::kAllGather:
      return to_all(runtime::concat(device, std::move(operands), call.dim));
    case OpKind::kAllReduce:
      return to_all(runtime::reduce(device, std::move(operands), call.reduce));
    case OpKind::kReduceScatter:
      return scatter(device, runtime::reduce(device, std::move(operands), call.reduce), call.dim,
                     members);
    case OpKind::kAllToAll:
      return all_to_all(device, call, std::move(operands));
    case OpKind::kBroadcast:
      return to_all(operands[call.root_index.number()]);
    case OpKind::kShift:
      std::ranges::rotate(operands, operands.end() - call.offset.number());
      return operands;
    default:
      throw std::logic_error("the simulator lacks a collective");
  }
}

}  // namespace shardproof::sim
