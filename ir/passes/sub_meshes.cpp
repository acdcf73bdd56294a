#include "ir/passes/sub_meshes.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/passes/hints.h"
#include "ir/passes/sharded_op.h"

namespace shardproof::passes {
namespace {

class Slabs {
 public:
  Slabs(Builder& builder, const Op& op, size_t dim)
      : builder_(builder),
        op_(op),
        over_(op.get<MeshAxes>("slabs")),
        mesh_(builder.mesh(over_.mesh)),
        dim_(dim) {}

  int64_t count() const { return mesh_.extent(over_.axes); }

  size_t sub_mesh(int64_t index) const {
    std::vector<int64_t> ranks;
    for (int64_t position = 0; position < mesh_.size(); ++position) {
      if (mesh_.index_along(position, over_.axes) == Term(index))
        ranks.push_back(mesh_.ranks()[position]);
    }
    const std::vector<Mesh>& meshes = builder_.module().meshes;
    const auto found = std::ranges::find(meshes, ranks, &Mesh::ranks);
    if (found != meshes.end()) return found - meshes.begin();
    throw InputError(
        op_.location,
        fmt::format("part {} lies on the ranks [{}]; declare a mesh of just those, in that order",
                    index, fmt::join(ranks, ", ")));
  }

  // The whole's placement, with those cuts of `model` in other dims that the axes leave free.
  Placement whole(const Placement& model, const Int& extent) const {
    Placement placement{model.dtype, over_.mesh};
    for (const DimPlacement& dim : model.dims) {
      DimPlacement& own = placement.dims.emplace_back(dim.outer(0));
      for (Cut cut : placement.dims.size() - 1 == dim_ ? Cuts() : Cuts(dim.cuts)) {
        const std::optional<size_t> axis =
            cut.axes.size() == 1 ? own_axis(model.mesh, cut.axes[0]) : std::nullopt;
        if (!axis) break;
        cut.axes = {*axis};
        own.cuts.push_back(std::move(cut));
      }
    }
    DimPlacement& parted = placement.dims[dim_];
    parted.extent = extent;
    for (const size_t axis : over_.axes) {
      if (mesh_.extent(axis) > 1) parted.cuts.push_back({{axis}, mesh_.extent(axis)});
    }
    require_even(builder_, over_.mesh, parted, count(), op_.location);
    return placement;
  }

  Placement part(Placement whole, int64_t index) const {
    whole.dims[dim_] = whole_dim(whole.dims[dim_].extent / count(), dim_);
    if (std::optional<Placement> seen = seen_from(builder_, whole, sub_mesh(index))) return *seen;
    throw InputError(op_.location,
                     fmt::format("mesh {} lacks the other axes of {}",
                                 builder_.mesh(sub_mesh(index)).name(), mesh_.name()));
  }

  // The first of `count` values on the ranks of its part, and so on.
  ValueId choose(int64_t index, const std::function<ValueId(int64_t)>& value_of) const {
    if (index + 1 == count()) return value_of(index);
    return builder_.branch(
        rank_in(sub_mesh(index)), [&] { return Values{value_of(index)}; },
        [&] { return Values{choose(index + 1, value_of)}; })[0];
  }

 private:
  // The axis of the whole's mesh that `axis` of `mesh` is, unless it numbers the parts.
  std::optional<size_t> own_axis(size_t mesh, size_t axis) const {
    for (size_t own = 0; own < mesh_.axes().size(); ++own) {
      if (contains(over_.axes, own) || mesh_.extent(own) == 1) continue;
      const auto seen =
          seen_from(builder_, {.mesh = over_.mesh, .partials = {{ReduceOp::kSum, own}}}, mesh);
      if (seen && seen->used_axes() == Axes{axis}) return own;
    }
    return std::nullopt;
  }

  Builder& builder_;
  const Op& op_;
  const MeshAxes& over_;
  const Mesh& mesh_;
  size_t dim_;
};

}  // namespace

Binding across_sub_meshes(Builder& builder, const Op& op, const std::vector<Binding>& operands,
                          const Evaluate& integer, const Place& place) {
  const Placement& first = *operands[0].placement;
  const size_t dim = named_dim(op, first, integer);
  const Slabs slabs(builder, op, dim);
  const int64_t own = op.has("slab") ? op.get<Expr>("slab")->number : 0;
  if (op.kind == OpKind::kSlice) {
    const Placement whole = slabs.whole(first, first.dims[dim].extent);
    return {place(operands[0], whole), slabs.part(whole, own)};
  }
  const Placement whole = slabs.whole(first, first.dims[dim].extent * slabs.count());
  Values parts;
  for (const Binding& operand : operands) {
    if (operand.placement->dims.size() != first.dims.size() ||
        operand.placement->dims[dim].extent != first.dims[dim].extent) {
      throw InputError(op.location, "the parts must have one shape");
    }
    parts.push_back(place(operand, slabs.part(whole, own + std::ssize(parts))));
  }
  const Values joined = builder.on_mesh(whole.mesh, [&] {
    if (op.kind == OpKind::kConcat)
      return Values{slabs.choose(0, [&](int64_t index) { return parts[index]; })};
    return builder.branch(
        rank_in(slabs.sub_mesh(own)), [&] { return parts; },
        [&] { return Values{zero_shard(builder, whole)}; });
  });
  return {joined[0], whole};
}

}  // namespace shardproof::passes
