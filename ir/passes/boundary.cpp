#include "ir/passes/boundary.h"

#include <algorithm>

namespace shardproof::passes {

Placement at_boundary(const Builder& builder, const Op& op, Placement outside) {
  const auto mesh = static_cast<size_t>(op.get<Expr>("mesh")->number);
  for (DimPlacement& dim : outside.dims)
    dim = dim.outer(outside.mesh == mesh ? dim.cuts.size() : 0);
  outside.mesh = mesh;
  outside.partials.clear();
  const Axes used = outside.used_axes();
  for (size_t axis = 0; op.has("dual") && axis < builder.mesh(mesh).axes().size(); ++axis) {
    if (builder.mesh(mesh).extent(axis) > 1 && !contains(used, axis))
      outside.partials.push_back({ReduceOp::kSum, axis});
  }
  return outside;
}

std::optional<TensorType> type_of(const Placement& placement) {
  const auto is_plain = [](const Cut& cut) {
    return cut.axes.size() == 1 && cut.rule != CutRule::kBalanced;
  };
  TensorType type{.dtype = placement.dtype, .partials = placement.partials, .mesh = placement.mesh};
  for (const DimPlacement& dim : placement.dims) {
    if (!dim.extent.is_number() || dim.padded || !std::ranges::all_of(dim.cuts, is_plain))
      return std::nullopt;
    Dimension& written = type.dims.emplace_back(Dimension{dim.extent.expr(), axes_of(dim.cuts)});
    if (is_zigzag(dim.cuts)) {
      written.pattern = Pattern::kZigzag;
    } else if (runs_of(dim.cuts) > 1) {
      written.pattern = Pattern::kStrided;
      written.blocks = runs_of(dim.cuts);
    }
  }
  return type;
}

}  // namespace shardproof::passes
