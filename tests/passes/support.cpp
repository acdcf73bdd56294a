#include "tests/passes/support.h"

#include "ir/ops/op_def.h"
#include "ir/passes/partition.h"
#include "ir/text/parse.h"
#include "ir/text/print.h"
#include "verify/proof/check.h"

namespace shardproof::testing {

Module partitioned(const std::string& text) {
  Module module = parse_module({"func.shard", text});
  module.functions.push_back(partition(module, module.functions[0]));
  return parse_module({"plan.shard", to_text(module)});
}

std::string communication_of(const Function& plan) {
  std::string names;
  for_each_op(plan.body, [&](const Op& op) {
    if (!communicates(op.kind)) return;
    if (!names.empty()) names += ' ';
    names += op_def(op.kind).name;
  });
  return names;
}

std::string proved_communication(const std::string& text) {
  const Module module = partitioned(text);
  const proof::Verdict verdict = proof::check(module, module.functions.back(), Deadline());
  if (verdict.outcome == proof::Outcome::kProved) return communication_of(module.functions.back());
  return "not proved: " +
         (verdict.counterexample ? verdict.counterexample->finding.fault.message : verdict.reason);
}

}  // namespace shardproof::testing
