#include "sim/call_text.h"

#include <fmt/format.h>

#include "ir/ops/op_def.h"

namespace shardproof::sim {
namespace {

std::string peers_text(const Call& call) {
  std::vector<std::string> peers;
  for (const Term peer : call.destinations) peers.push_back("to=" + to_string(peer));
  if (call.source) peers.push_back("from=" + to_string(*call.source));
  return fmt::format("{}", fmt::join(peers, ", "));
}

std::string options_text(const Call& call) {
  const int64_t offset = call.offset.number();
  switch (call.op->kind) {
    case OpKind::kSlice:
      return fmt::format("dim={}, start={}, stop={}", call.dim, offset,
                         offset + call.result.shape[call.dim].number());
    case OpKind::kConcat:
    case OpKind::kPad:
    case OpKind::kAllGather:
      return fmt::format("dim={}", call.dim);
    case OpKind::kTranspose:
      return fmt::format("perm=[{}]", fmt::join(call.perm, ", "));
    case OpKind::kAllReduce:
      return fmt::format("op={}", name_of(call.reduce));
    case OpKind::kReduceScatter:
      return fmt::format("dim={}, op={}", call.dim, name_of(call.reduce));
    case OpKind::kAllToAll:
      return fmt::format("split_dim={}, concat_dim={}", call.split_dim, call.dim);
    case OpKind::kBroadcast:
      return fmt::format("from member {}", call.root_index.number());
    case OpKind::kRaggedAllToAll:
      return fmt::format("bound={}", offset);
    case OpKind::kShift:
      return fmt::format("shift={}", offset);
    default:
      return peers_text(call);
  }
}

}  // namespace

std::string call_text(const Call& call) {
  const std::string options = options_text(call);
  const std::string name(op_def(call.op->kind).name);
  return options.empty() ? name : fmt::format("{}({})", name, options);
}

std::string list_text(const std::vector<int64_t>& numbers) {
  constexpr ptrdiff_t kShown = 8;
  if (std::ssize(numbers) <= kShown) return fmt::format("[{}]", fmt::join(numbers, ", "));
  return fmt::format("[{}, ..., {}]",
                     fmt::join(numbers.begin(), numbers.begin() + kShown - 2, ", "),
                     numbers.back());
}

}  // namespace shardproof::sim
