#include "verify/parity/rank_check.h"

#include <algorithm>
#include <set>

#include "sim/shards.h"
#include "verify/parity/pattern.h"

namespace shardproof::parity {
namespace {

bool same_bits(const Tensor& one, const Tensor& other) {
  const HostTensor& left = sim::host_of(one);
  return one == other ||
         std::equal(left.data(), left.data() + left.byte_count(), sim::host_of(other).data());
}

// The first replica, and those that are not copies of it.
std::set<int64_t> distinct_replicas(const Distributed& tensor, const Mesh& mesh) {
  const std::vector<size_t> replicated = tensor.type->replicated_axes(mesh);
  std::set<int64_t> replicas{0};
  for (int64_t position = 0; position < mesh.size(); ++position) {
    const int64_t first = mesh.moved_to(position, replicated, 0).number();
    if (same_bits(tensor.by_rank.at(mesh.ranks()[position]),
                  tensor.by_rank.at(mesh.ranks()[first])))
      continue;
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
                      const Distributed& actual, Baseline& baseline, const Baseline::Choice& choose,
                      Ledger& ledger) {
  const Mesh& mesh = context.module.meshes[actual.type->mesh];
  const Tensor whole = choose(baseline.results());
  const std::vector<double> wanted = runtime::as_doubles(sim::host_of(whole));
  for (const int64_t replica : distinct_replicas(actual, mesh)) {
    const std::vector<double> held =
        runtime::as_doubles(sim::assembled(context, *actual.type, actual.shard_of(), replica));
    const double tolerance =
        baseline.tolerance(choose, distance(held, wanted).largest, ledger.is_open());
    ledger.add(name, held, wanted, sim::host_of(whole).extents(), tolerance,
               [&](Difference& difference) {
                 const int64_t position =
                     position_holding(context, *actual.type, replica, difference.index);
                 difference.location = actual.location;
                 difference.rank = mesh.ranks()[position];
                 difference.pattern = pattern_on_ranks(context, actual, whole, tolerance, position);
               });
  }
}

}  // namespace shardproof::parity
