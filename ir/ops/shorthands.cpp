// What is called like an op but never executed: hints for the partitioner, and shorthands whose
// meaning depends on their operands' dtypes and numbers of dims.
#include "ir/ops/families.h"

namespace shardproof::ops {

std::vector<OpDef> shorthand_ops() {
  const AttributeDef dim{"dim"};
  const auto flag = [](std::string_view name) {
    return AttributeDef{.name = name, .optional = true};
  };
  return {
      {.kind = OpKind::kShard,
       .name = "shard",
       .attributes =
           {dim, {"over", AttributeForm::kAxes}, flag("keep"), flag("zigzag"), flag("even")}},
      {.kind = OpKind::kShardAs, .name = "shard_as", .operands = OperandForm::kTwoTensors},
      {.kind = OpKind::kRecord,
       .name = "record",
       .attributes = {{"label", AttributeForm::kString}},
       .has_result = false},
      {.kind = OpKind::kUnshard, .name = "unshard", .attributes = {dim}},
      {.kind = OpKind::kIndex, .name = "index", .attributes = {dim, {"at"}}},
      {.kind = OpKind::kUnflatten,
       .name = "unflatten",
       .attributes = {dim, {"shape", AttributeForm::kIntegerList}}},
      {.kind = OpKind::kFlatten,
       .name = "flatten",
       .attributes = {{"first"}, {.name = "last", .optional = true}}},
      {.kind = OpKind::kCastAs, .name = "cast_as", .operands = OperandForm::kTwoTensors},
      {.kind = OpKind::kWiden, .name = "widen"},
      {.kind = OpKind::kTotal, .name = "total"},
      {.kind = OpKind::kGrad, .name = "grad", .operands = OperandForm::kTwoTensors},
  };
}

}  // namespace shardproof::ops
