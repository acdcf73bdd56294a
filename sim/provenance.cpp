#include "sim/provenance.h"

#include <algorithm>
#include <span>

namespace shardproof::sim {
namespace {

constexpr size_t kMaxPlaces = size_t{1} << 22;
constexpr size_t kMaxBits = size_t{1} << 21;
constexpr size_t kMaxTotalBits = size_t{1} << 31;

// A lazy tensor may have more elements than 64 bits can count.
Index reshaped(const Place& place) {
  mpz_class flat = 0;
  for (size_t dim = 0; dim < place.index.size(); ++dim) {
    flat = flat * place.tensor->extent(dim) + place.index[dim];
  }
  Index index = runtime::extents_of(place.tensor->operand().type.shape);
  for (size_t dim = index.size(); dim-- > 0;) {
    index[dim] =
        static_cast<int64_t>(mpz_fdiv_q_ui(flat.get_mpz_t(), flat.get_mpz_t(), index[dim]));
  }
  return index;
}

// The elements of its operands that an element is made from.
std::vector<Place> sources_of(const Place& place) {
  const LazyTensor& tensor = *place.tensor;
  const Kernel& kernel = tensor.kernel;
  if (kernel.is_for_model_op()) throw TooLongToFollow();
  Index index = place.index;
  if (kernel.kind == KernelKind::kConcat) {
    const auto end = std::ranges::upper_bound(tensor.ends, index[kernel.dim]);
    const LazyTensor& piece = tensor.operand(end - tensor.ends.begin());
    index[kernel.dim] -= *end - piece.extent(kernel.dim);
    return {{piece, std::move(index)}};
  }
  if (kernel.kind == KernelKind::kSlice) index[kernel.dim] += kernel.start;
  if (kernel.kind == KernelKind::kReshape) index = reshaped(place);
  for (size_t dim = 0; dim < kernel.perm.size(); ++dim) index[kernel.perm[dim]] = place.index[dim];
  std::vector<Place> sources;
  for (const Tensor& operand : kernel.operands) sources.emplace_back(operand, index);
  return sources;
}

// Rounding leaves a constant as it is if the dtype represents it.
bool is_kept_constant(const Origin& origin, DType from, DType to) {
  if (origin.kind != OriginKind::kConstant || !is_float(from) || !is_float(to)) return false;
  const Exact value = constant_of(origin);
  return same(value, narrow(value, from, to));
}

// In halves, which keeps a long product from taking quadratic time.
Exact fold(Combiner combiner, std::span<const OriginId> operands, const std::vector<Exact>& values,
           DType dtype) {
  if (operands.size() == 1) return values[operands[0]];
  const size_t half = operands.size() / 2;
  Exact result = combine(combiner, fold(combiner, operands.first(half), values, dtype),
                         fold(combiner, operands.subspan(half), values, dtype), dtype);
  if (result.bits() > kMaxBits) throw TooLongToFollow();
  return result;
}

}  // namespace

size_t Provenance::PlaceHash::operator()(const Place& place) const {
  uint64_t hash = std::hash<const LazyTensor*>()(place.tensor);
  for (const int64_t coordinate : place.index) hash = mix(hash, coordinate);
  return hash;
}

OriginId Provenance::follow(const Place& start) {
  std::vector<Place> stack{start};
  while (!stack.empty()) {
    deadline_.check();
    if (known_.size() + stack.size() > kMaxPlaces) throw TooLongToFollow();
    if (known_.contains(stack.back())) {
      stack.pop_back();
      continue;
    }
    const size_t depth = stack.size();
    std::vector<OriginId> operands;
    for (Place& source : sources_of(stack.back())) {
      if (const auto found = known_.find(source); found != known_.end()) {
        operands.push_back(found->second);
      } else {
        stack.push_back(std::move(source));
      }
    }
    if (stack.size() == depth) {
      known_.emplace(stack.back(), originate(stack.back(), std::move(operands)));
    }
  }
  return known_.at(start);
}

OriginId Provenance::originate(const Place& place, std::vector<OriginId> operands) {
  const LazyTensor& tensor = *place.tensor;
  const Kernel& kernel = tensor.kernel;
  if (tensor.shard) {
    Index global;
    if (!tensor.shard->to_global(place.index, global)) return add({OriginKind::kJunk, &tensor});
    return add({OriginKind::kInput, &tensor, {}, std::move(global), origins_.size()});
  }
  if (tensor.argument) return add({OriginKind::kWhole, &tensor, std::move(operands)});
  switch (kernel.kind) {
    case KernelKind::kFill:
      return add({OriginKind::kConstant, &tensor});
    case KernelKind::kEmpty:
      return add({OriginKind::kJunk, &tensor});
    case KernelKind::kCast:
      return cast(tensor, operands[0]);
    case KernelKind::kCombine:
      if (kernel.scalar_operand) {
        operands.insert(operands.begin() + static_cast<ptrdiff_t>(*kernel.scalar_operand),
                        add({OriginKind::kConstant, &tensor}));
      }
      return add({OriginKind::kCombined, &tensor, std::move(operands)});
    default:
      return operands[0];
  }
}

OriginId Provenance::cast(const LazyTensor& tensor, OriginId operand) {
  const DType from = tensor.operand().type.dtype;
  const DType to = tensor.type.dtype;
  if (origins_[operand].lineage.survives_cast(from, to, judged_)) return operand;
  if (!is_kept_constant(origins_[operand], from, to)) {
    return add({OriginKind::kNarrowed, &tensor, {operand}});
  }
  // It is still described as the padding or the constant that it was.
  Origin kept = origins_[operand];
  kept.lineage = kept.lineage.narrowed(to);
  origins_.push_back(std::move(kept));
  return origins_.size() - 1;
}

Lineage Provenance::lineage_of(const Origin& origin) const {
  const DType dtype = origin.maker->type.dtype;
  if (origin.kind == OriginKind::kInput) return Lineage::of_input(dtype);
  if (origin.operands.empty()) return Lineage::of_constant(dtype);
  Lineage lineage = origins_[origin.operands[0]].lineage;
  if (origin.kind == OriginKind::kWhole) return lineage;
  if (origin.kind == OriginKind::kNarrowed) return lineage.narrowed(dtype);
  const Combiner combiner = origin.kernel().combiner;
  for (const OriginId operand : origin.operands) {
    lineage = lineage.combined(origins_[operand].lineage, dtype,
                               combiner == Combiner::kMax || combiner == Combiner::kMin);
  }
  return lineage;
}

OriginId Provenance::add(Origin origin) {
  origin.lineage = lineage_of(origin);
  for (const OriginId operand : origin.operands) {
    if (!origin.first_input) origin.first_input = origins_[operand].first_input;
  }
  origins_.push_back(std::move(origin));
  return origins_.size() - 1;
}

std::vector<OriginId> Provenance::below(OriginId root) const {
  std::vector<bool> reached(root + 1);
  reached[root] = true;
  std::vector<OriginId> found;
  for (OriginId id = root + 1; id-- > 0;) {
    if (!reached[id]) continue;
    found.push_back(id);
    for (const OriginId operand : origins_[id].operands) reached[operand] = true;
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<Place> Provenance::path(const Place& start, OriginId target) const {
  std::vector<bool> leads_there(origins_.size());
  const auto leads = [&](OriginId id) -> bool { return leads_there[id]; };
  for (OriginId id = target; id < origins_.size(); ++id) {
    leads_there[id] = id == target || std::ranges::any_of(origins_[id].operands, leads);
  }
  // A constant that a cast has kept is a copy of the origin that its maker made.
  for (OriginId id = 0; origins_[target].kind == OriginKind::kConstant && id < target; ++id) {
    leads_there[id] = origins_[id].maker == origins_[target].maker;
  }
  std::vector<Place> places{start};
  while (true) {
    const std::vector<Place> sources = sources_of(places.back());
    const auto next =
        std::ranges::find_if(sources, [&](const Place& place) { return leads(known_.at(place)); });
    if (next == sources.end()) return places;
    places.push_back(*next);
  }
}

bool Provenance::same_element(OriginId left, OriginId right) const {
  if (!origins_[left].first_input || !origins_[right].first_input) return false;
  const Origin& one = origins_[*origins_[left].first_input];
  const Origin& other = origins_[*origins_[right].first_input];
  return one.maker->argument == other.maker->argument && one.global == other.global;
}

Exact Valuation::of(OriginId id) {
  while (values_.size() <= id) {
    provenance_.deadline().check();
    values_.push_back(evaluate(provenance_[values_.size()]));
    total_bits_ += values_.back().bits();
    if (total_bits_ > kMaxTotalBits) throw TooLongToFollow();
  }
  return values_[id];
}

Exact Valuation::evaluate(const Origin& origin) const {
  const LazyTensor& maker = *origin.maker;
  const DType dtype = maker.type.dtype;
  switch (origin.kind) {
    case OriginKind::kInput:
      return exact_of(inputs_.at(*maker.argument, maker.addend, origin.global));
    case OriginKind::kWhole:
      return values_[origin.operands[0]];
    case OriginKind::kConstant:
      return constant_of(origin);
    case OriginKind::kJunk:
      return Exact::junk();
    case OriginKind::kNarrowed:
      return narrow(values_[origin.operands[0]], maker.operand().type.dtype, dtype);
    default:
      if (maker.kernel.combiner != Combiner::kAverage) {
        return fold(maker.kernel.combiner, origin.operands, values_, dtype);
      }
      return combine(Combiner::kDiv, fold(Combiner::kAdd, origin.operands, values_, dtype),
                     exact_of(std::ssize(origin.operands)), dtype);
  }
}

Exact constant_of(const Origin& origin) {
  return exact_of(origin.kernel().scalar, origin.maker->type.dtype);
}

}  // namespace shardproof::sim
