#include "verify/proof/values.h"

#include <algorithm>

#include "verify/proof/tracer.h"

namespace shardproof::proof {
namespace {

class ValueCheck {
 public:
  ValueCheck(Inquiry& inquiry, World& world, DType judged)
      : inquiry_(inquiry),
        plan_(inquiry.function()),
        world_(world),
        arithmetic_(inquiry.deadline()),
        tracer_(inquiry, world, arithmetic_, judged) {}

  void check(size_t result) {
    const TensorType& type = plan_.result_types[result];
    world_.for_positions(type.mesh, type.partial_axes(),
                         [&](Term position) { check_at(result, position); });
  }

 private:
  // Any element that the shard must hold. A padded tail is free, and so left out.
  struct Place {
    Index local;
    Index global;
  };

  Place any_place(const Shard& shard) {
    Place place;
    for (const DimShard& held : shard.dims) {
      const std::string dim = std::to_string(place.local.size());
      const Term offset = inquiry_.index_variable("offset " + dim, held.filled);
      Term run = inquiry_.index_variable("run " + dim, held.runs);
      if (held.runs <= kFewRuns) run = inquiry_.paths().pick(run);
      place.local.push_back(run * held.length + offset);
      place.global.push_back(held.global(run, offset));
    }
    return place;
  }

  Traced wanted(size_t result, const Index& global) {
    const Function* spec = inquiry_.module().spec_of(plan_);
    if (spec == nullptr) {
      return tracer_.cast(tracer_.global_element(result, global),
                          plan_.argument_types[result].dtype, plan_.result_types[result].dtype);
    }
    if (!inquiry_.paths().is_live(spec_stamp_)) {
      spec_run_ = run_func(inquiry_, *spec, {.check_conditions = false});
      spec_stamp_ = inquiry_.paths().stamp();
    }
    return tracer_.element(*spec_run_->results[result], global);
  }

  // `position` is the first of the ranks whose addends make up the shard.
  void check_at(size_t result, Term position) {
    const TensorType& type = plan_.result_types[result];
    const Mesh& mesh = inquiry_.module().meshes[type.mesh];
    const Shard shard = InquiryScope(inquiry_).shard(type, position);
    if (std::ranges::find(shard.dims, Term(0), &DimShard::filled) != shard.dims.end()) return;
    const Place place = any_place(shard);
    const Traced expected = wanted(result, place.global);
    // Where the spec is undefined, anything is right.
    if (expected.form.kind == Form::Kind::kJunk) return;

    const auto held_at = [&](Term holder) {
      return tracer_.element(*world_.run_of({type.mesh, holder}).results[result], place.local);
    };
    const auto require_same = [&](Traced left, Traced right, Term holder) {
      if (arithmetic_.same(left.form, right.form, type.dtype)) return;
      const SuspectElement element{result, mesh.rank_at(holder), place.local};
      inquiry_.fail(true, plan_.location, "an element of the result is wrong", &element);
    };
    const std::vector<size_t> partial = type.partial_axes();
    std::vector<Traced> addends(mesh.extent(partial));
    for (size_t i = 0; i < addends.size(); ++i) {
      addends[i] = held_at(mesh.moved_to(position, partial, static_cast<int64_t>(i)));
    }
    require_same(tracer_.reduce_addends(type, addends), expected, position);

    // Replicas of a partial must agree addend by addend, and not only in their reduction.
    const Term first_replica = mesh.moved_to(position, type.replicated_axes(mesh), 0);
    if (addends.size() == 1 || first_replica == position) return;
    for (int64_t i = 0; i < std::ssize(addends); ++i) {
      require_same(addends[i], held_at(mesh.moved_to(first_replica, partial, i)),
                   mesh.moved_to(position, partial, i));
    }
  }

  Inquiry& inquiry_;
  const Function& plan_;
  World& world_;
  Arithmetic arithmetic_;
  Tracer tracer_;
  std::unique_ptr<RankRun> spec_run_;
  Paths::Stamp spec_stamp_;
};

}  // namespace

void require_values(Inquiry& inquiry, World& world) {
  const std::vector<TensorType>& types = inquiry.function().result_types;
  for (size_t i = 0; i < types.size(); ++i) ValueCheck(inquiry, world, types[i].dtype).check(i);
}

}  // namespace shardproof::proof
