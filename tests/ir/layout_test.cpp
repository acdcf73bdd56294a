#include "ir/layout.h"

#include <numeric>

#include "tests/support/catch.h"

namespace shardproof {
namespace {

using Holdings = std::vector<std::vector<int64_t>>;
constexpr int64_t kTail = -1;

// The global indices that each rank holds of a vector sharded over all the axes, in order.
Holdings holdings(int64_t extent, const std::vector<int64_t>& axes, SplitRule rule,
                  Pattern pattern = Pattern::kContiguous, int64_t blocks = 1) {
  std::vector<MeshAxis> named;
  Dimension dim{Expr::constant(extent), {}, pattern, blocks};
  std::vector<int64_t> ranks(1);
  for (const int64_t axis : axes) {
    dim.axes.push_back(named.size());
    named.push_back({"a" + std::to_string(named.size()), axis});
    ranks.resize(ranks.size() * axis);
  }
  std::iota(ranks.begin(), ranks.end(), 0);
  const Mesh mesh("m", named, ranks);
  Holdings all;
  for (const int64_t rank : ranks) {
    const DimShard held = shard_at({.dims = {dim}, .split = rule}, {extent}, mesh, rank).dims[0];
    std::vector<int64_t>& indices = all.emplace_back();
    for (int64_t run = 0; run < held.runs; ++run) {
      for (int64_t i = 0; i < held.length.number(); ++i) {
        indices.push_back(i < held.filled.number() ? held.global(run, i).number() : kTail);
      }
    }
  }
  return all;
}

TEST_CASE("chunk leaves the last pieces short or empty, axis by axis") {
  CHECK(holdings(5, {4}, SplitRule::kChunk) == Holdings{{0, 1}, {2, 3}, {4}, {}});
  CHECK(holdings(5, {2, 2}, SplitRule::kChunk) == Holdings{{0, 1}, {2}, {3}, {4}});
  CHECK(holdings(0, {2}, SplitRule::kChunk) == Holdings{{}, {}});
}

TEST_CASE("flat and padded cut once over the product of the axes") {
  CHECK(holdings(5, {2, 2}, SplitRule::kFlat) == Holdings{{0, 1}, {2, 3}, {4}, {}});
  CHECK(holdings(5, {2, 2}, SplitRule::kPadded) ==
        Holdings{{0, 1}, {2, 3}, {4, kTail}, {kTail, kTail}});
}

TEST_CASE("balanced gives the first pieces one more") {
  CHECK(holdings(6, {4}, SplitRule::kBalanced) == Holdings{{0, 1}, {2, 3}, {4}, {5}});
  CHECK(holdings(7, {2, 3}, SplitRule::kBalanced) == Holdings{{0, 1}, {2}, {3}, {4}, {5}, {6}});
}

TEST_CASE("zigzag pairs a chunk from each end") {
  CHECK(holdings(8, {2}, SplitRule::kChunk, Pattern::kZigzag) ==
        Holdings{{0, 1, 6, 7}, {2, 3, 4, 5}});
}

TEST_CASE("strided shards each block by the split rule") {
  CHECK(holdings(9, {2}, SplitRule::kChunk, Pattern::kStrided, 3) ==
        Holdings{{0, 1, 3, 4, 6, 7}, {2, 5, 8}});
  CHECK(holdings(6, {2}, SplitRule::kPadded, Pattern::kStrided, 2) ==
        Holdings{{0, 1, 3, 4}, {2, kTail, 5, kTail}});
}

TEST_CASE("a mesh maps ranks in any order to positions and back") {
  const Mesh mesh("m", {{"x", 2}, {"y", 3}}, {9, 4, 5, 6, 0, 2});
  for (int64_t position = 0; position < 6; ++position) {
    const int64_t rank = mesh.ranks()[position];
    CHECK(mesh.position_of(rank) == position);
    CHECK(mesh.position_of_member(rank).number() == position);
    CHECK(mesh.rank_at(position).number() == rank);
  }
  CHECK_FALSE(mesh.position_of(1).has_value());
  CHECK(mesh.index_along(4, {1, 0}).number() == 3);
  CHECK(mesh.moved_to(4, {1, 0}, 4).number() == 2);
}

}  // namespace
}  // namespace shardproof
