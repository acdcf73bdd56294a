#include "sim/trace.h"

#include "sim/call_text.h"

namespace shardproof::sim {

runtime::Observer Trace::observer() {
  return [this](int64_t rank, const Call& call) {
    const Op& op = *call.op;
    std::string text = op.results.empty() ? "" : plan_.values[op.results[0]].name;
    if (!text.empty()) text += " = ";
    text += call_text(call);
    if (call.group.size > 0) text += " among " + list_text(groups_.members(call.group, rank).ranks);
    text += (op.results.empty() ? " of " : " -> ") + to_string(call.result);
    ranks_[rank].push_back({op.location.line, std::move(text)});
  };
}

}  // namespace shardproof::sim
