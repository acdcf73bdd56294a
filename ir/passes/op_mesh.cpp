#include "ir/passes/op_mesh.h"

#include <algorithm>

#include "ir/passes/shared_weights.h"

namespace shardproof::passes {

std::optional<size_t> mesh_for(const Module& module, const Op& op,
                               const std::vector<Binding>& operands) {
  std::vector<const Placement*> placed;
  for (const Binding& operand : operands) {
    if (!operand.is_everywhere) placed.push_back(&*operand.placement);
  }
  if (placed.empty()) return std::nullopt;
  if (op.kind == OpKind::kExpandAs || op.kind == OpKind::kGather) std::ranges::reverse(placed);
  // A sum of scalars from sub-meshes, as in a global norm, goes to the mesh that holds them all.
  if (std::ranges::all_of(placed, [](const Placement* each) { return each->dims.empty(); }) &&
      op.kind != OpKind::kExpandAs) {
    return std::ranges::max(placed, {},
                            [&](const Placement* each) { return module.meshes[each->mesh].size(); })
        ->mesh;
  }
  // A stage uses its own copy of a shared weight.
  for (const Placement* each : placed) {
    if (op.kind != OpKind::kExpandAs && is_stage_of(module, each->mesh, placed[0]->mesh))
      return each->mesh;
  }
  return placed[0]->mesh;
}

Binding viewed_from(Builder& builder, Binding binding, size_t mesh) {
  Placement& placement = *binding.placement;
  if (binding.is_everywhere) placement.mesh = mesh;
  if (placement.mesh != mesh) placement = seen_from(builder, placement, mesh).value_or(placement);
  return binding;
}

}  // namespace shardproof::passes
