#include "verify/parity/rank_check.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "sim/shards.h"
#include "verify/parity/pattern.h"

namespace shardproof::parity {
namespace {

// The first replica, and those that are not copies of it.
std::set<int64_t> distinct_replicas(const Distributed& tensor, const Mesh& mesh) {
  const std::vector<size_t> replicated = tensor.type->replicated_axes(mesh);
  std::set<int64_t> replicas{0};
  for (int64_t position = 0; position < mesh.size(); ++position) {
    const int64_t first = mesh.moved_to(position, replicated, 0).number();
    const Tensor& own = tensor.by_rank.at(mesh.ranks()[position]);
    const Tensor& copied = tensor.by_rank.at(mesh.ranks()[first]);
    if (own == copied || runtime::same_bits(sim::host_of(own), sim::host_of(copied))) continue;
    replicas.insert(mesh.index_along(position, replicated).number());
  }
  return replicas;
}

bool holds_index(const DimShard& held, int64_t index) {
  for (int64_t run = 0; run < held.runs; ++run) {
    if (within(Term(index) - held.global(run, 0), held.filled).is_true()) return true;
  }
  return false;
}

int64_t position_holding(const sim::Context& context, const TensorType& type, int64_t replica,
                         const sim::Index& index) {
  const Mesh& mesh = context.module.meshes[type.mesh];
  for (int64_t position = 0;; ++position) {
    if (mesh.index_along(position, type.replicated_axes(mesh)) != Term(replica)) continue;
    if (std::ranges::equal(SizeScope(context.module, context.sizes).shard(type, position).dims,
                           index, holds_index))
      return position;
  }
}

}  // namespace

void compare_on_ranks(const sim::Context& context, const std::string& name,
                      const Distributed& actual, Baseline& baseline, const Compared& value,
                      Ledger& ledger) {
  const Mesh& mesh = context.module.meshes[actual.type->mesh];
  const Tensor whole = value.in(baseline.results());
  const std::vector<double> wanted = numbers_of(whole);
  const auto held_by = [&](int64_t replica) {
    return sim::assembled(context, *actual.type, actual.shard_of(), replica);
  };
  int64_t worst_replica = 0;
  std::vector<double> worst;
  double error = -1;
  for (const int64_t replica : distinct_replicas(actual, mesh)) {
    std::vector<double> held = value.discounted(runtime::as_doubles(held_by(replica)), wanted);
    if (const double own = distance(held, wanted).largest; own > error)
      std::tie(worst_replica, worst, error) = std::tuple(replica, std::move(held), own);
  }
  const double tolerance = baseline.tolerance(value, error, ledger.is_open());
  const sim::Index& extents = sim::host_of(whole).extents();
  ledger.add(name, worst, wanted, extents, tolerance, [&](Difference& difference) {
    const int64_t position =
        position_holding(context, *actual.type, worst_replica, difference.index);
    difference.actual = runtime::as_double(
        held_by(worst_replica).at(runtime::flat_index(difference.index, extents)));
    difference.location = actual.location;
    difference.rank = mesh.ranks()[position];
    difference.pattern = pattern_on_ranks(context, actual, whole, tolerance, position);
  });
}

}  // namespace shardproof::parity
