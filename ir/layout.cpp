#include "ir/layout.h"

#include <algorithm>

namespace shardproof {
namespace {

struct Piece {
  Term start;
  Term length;
};

Piece chunk(Term extent, int64_t count, Term index) {
  const Term step = ceil_div(extent, count);
  if (step * count == extent) return {index * step, step};
  return {index * step, max(0, min(step, extent - index * step))};
}

Piece balanced(Term extent, int64_t count, Term index) {
  const Term step = floor_div(extent, count);
  const Term longer = extent - step * count;
  if (longer == Term(0)) return {index * step, step};
  return {index * step + min(index, longer), step + select(less(index, longer), 1, 0)};
}

DimShard split(Term extent, const std::vector<size_t>& axes, SplitRule rule, const Mesh& mesh,
               Term position) {
  if (rule == SplitRule::kFlat || rule == SplitRule::kPadded) {
    const int64_t count = mesh.extent(axes);
    const Piece piece = chunk(extent, count, mesh.index_along(position, axes));
    const Term stored = rule == SplitRule::kPadded ? ceil_div(extent, count) : piece.length;
    return {.length = stored, .filled = piece.length, .start = piece.start};
  }
  const auto cut = rule == SplitRule::kChunk ? chunk : balanced;
  Piece held{0, extent};
  for (const size_t axis : axes) {
    const Piece piece = cut(held.length, mesh.extent(axis), mesh.coordinate(position, axis));
    held = {held.start + piece.start, piece.length};
  }
  return {.length = held.length, .filled = held.length, .start = held.start};
}

DimShard dim_shard(const Dimension& dim, Term extent, SplitRule rule, const Mesh& mesh,
                   Term position) {
  if (dim.pattern == Pattern::kZigzag) {
    const int64_t chunks = required_divisor(dim, mesh);
    const Term length = floor_div(extent, chunks);
    const Term index = mesh.index_along(position, dim.axes);
    return {2, length, length, index * length, (Term(chunks - 1) - index * 2) * length};
  }
  const int64_t blocks = required_divisor(dim, mesh);
  const Term block = floor_div(extent, blocks);
  DimShard shard = split(block, dim.axes, rule, mesh, position);
  shard.runs = blocks;
  shard.stride = block;
  return shard;
}

}  // namespace

Shape Shard::shape() const {
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), &DimShard::extent);
  return shape;
}

Shard shard_at(const TensorType& type, const Shape& global, const Mesh& mesh, Term position) {
  Shard shard{.addend = mesh.index_along(position, type.partial_axes()), .position = position};
  shard.dims.reserve(type.dims.size());
  for (size_t i = 0; i < type.dims.size(); ++i) {
    shard.dims.push_back(dim_shard(type.dims[i], global[i], type.split, mesh, position));
  }
  return shard;
}

int64_t required_divisor(const Dimension& dim, const Mesh& mesh) {
  if (dim.pattern == Pattern::kZigzag) return 2 * mesh.extent(dim.axes);
  return dim.pattern == Pattern::kStrided ? dim.blocks : 1;
}

}  // namespace shardproof
