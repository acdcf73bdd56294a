#include "sim/inputs.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ir/arith/checked.h"
#include "runtime/kernels.h"
#include "sim/claim.h"

namespace shardproof::sim {
namespace {

constexpr int64_t kModerateInteger = 1000;
constexpr int kMediumExponent = 12;

// What a seed draws. All but the first are there for faults that only special values show.
enum class Draw : uint8_t {
  kModerate,
  kWholeRange,
  kMediumRange,
  kExtremes,
  kSparse,
  kSigns,
  kTies
};

Draw draw_of(int64_t seed) {
  switch (seed & 15) {
    case 3:
    case 7:
      return Draw::kWholeRange;
    case 6:
      return Draw::kSparse;
    case 10:
      return Draw::kTies;
    case 11:
      return Draw::kMediumRange;
    case 14:
      return Draw::kSigns;
    case 15:
      return Draw::kExtremes;
    default:
      return Draw::kModerate;
  }
}

// A full significand, times 2^exponent.
double float_at(int exponent, uint64_t hash, DType dtype) {
  const int fraction_bits = significant_bits(dtype) - 1;
  const uint64_t significand = (hash >> (64 - fraction_bits)) | (uint64_t{1} << fraction_bits);
  return std::ldexp(static_cast<double>(significand), exponent - fraction_bits);
}

// Just past the tie that a coarser float rounds down, which rounding in two steps takes for the
// tie. The seed chooses among the coarser floats.
double past_tie(double value, DType dtype, int64_t seed) {
  std::vector<int> coarser;
  for (const DType each : {DType::kBF16, DType::kF16, DType::kF32}) {
    if (significant_bits(each) < significant_bits(dtype)) coarser.push_back(significant_bits(each));
  }
  if (coarser.empty()) return value;
  const int bits = coarser[(static_cast<uint64_t>(seed) >> 4) % coarser.size()];
  int exponent = 0;
  const double even = 2 * std::floor(std::ldexp(std::frexp(value, &exponent), bits - 1));
  return std::ldexp(even + 0.5, exponent - bits) +
         std::ldexp(1, exponent - significant_bits(dtype));
}

// The largest or the smallest magnitude of the dtype.
Cell extreme_cell(DType dtype, int sign, bool is_largest) {
  if (!is_float(dtype)) return runtime::convert(sign * (is_largest ? HUGE_VAL : 1.0), dtype);
  if (is_largest) return sign * float_at(max_exponent(dtype), ~uint64_t{0}, dtype);
  return std::ldexp(sign, 2 - max_exponent(dtype) - significant_bits(dtype));
}

Cell random_cell(DType dtype, int64_t seed, uint64_t hash) {
  const int sign = (hash & 1) != 0 ? -1 : 1;
  if (dtype == DType::kBool) return int64_t{sign > 0};
  const uint64_t spare = mix(hash, 0);
  const Draw draw = draw_of(seed);
  if (draw == Draw::kSigns) return runtime::convert(static_cast<double>(spare % 3) - 1, dtype);
  if (draw == Draw::kExtremes) return extreme_cell(dtype, sign, (spare & 1) != 0);
  if (is_float(dtype)) {
    const int reach = draw == Draw::kWholeRange    ? max_exponent(dtype) - 1
                      : draw == Draw::kMediumRange ? kMediumExponent
                                                   : 0;
    const int exponent = reach == 0 ? static_cast<int>(spare % 2) - 1
                                    : static_cast<int>(spare % (2 * reach + 2)) - reach;
    const double magnitude = float_at(exponent, hash, dtype);
    return sign * (draw == Draw::kTies ? past_tie(magnitude, dtype, seed) : magnitude);
  }
  if (draw == Draw::kWholeRange || draw == Draw::kMediumRange) {
    const Cell cell = runtime::convert(static_cast<int64_t>(spare), dtype);
    return cell == Cell(int64_t{0}) ? Cell(int64_t{1}) : cell;
  }
  // A long product of integers wraps to zero unless they are all odd.
  const auto magnitude = static_cast<int64_t>(1 + spare % kModerateInteger);
  return sign * ((seed & 1) != 0 ? (magnitude - 1) | 1 : magnitude);
}

Combiner combiner_at(const TensorType& type, size_t level) {
  return runtime::effective(runtime::combiner_of(type.partials[level].op), type.dtype);
}

// -1 or +1 where `addend` must be low or high to lose against `peak`. The two compete in the last
// reduction along whose axis they differ.
int losing_side(const TensorType& type, const Mesh& mesh, int64_t addend, int64_t peak) {
  for (size_t level = type.partials.size(); level-- > 0;) {
    const int64_t extent = mesh.extent(type.partials[level].axis);
    if (addend % extent != checked::floor_mod(peak, extent)) {
      const Combiner combiner = combiner_at(type, level);
      return int{combiner == Combiner::kMin} - int{combiner == Combiner::kMax};
    }
    addend /= extent;
    peak = checked::floor_div(peak, extent);
  }
  return 0;
}

// One of three bands of values, all of one sign, on which every reduction keeps their order.
Cell banded_cell(const TensorType& type, int side, int64_t seed, uint64_t hash) {
  if (type.dtype == DType::kBool) {
    const bool wins_with_true = combiner_at(type, 0) == Combiner::kMax;
    return int64_t{side == 0 ? wins_with_true != ((seed & 2) != 0) : side > 0};
  }
  const int sign = (seed & 1) != 0 ? -1 : 1;
  if (is_float(type.dtype)) return sign * float_at(side * sign, hash, type.dtype);
  const auto within_band = static_cast<int64_t>(hash % kModerateInteger) | 1;
  return sign * ((1 + side * sign) * kModerateInteger + within_band);
}

}  // namespace

const HostTensor* Inputs::find_given(size_t argument) const {
  if (given_ == nullptr) return nullptr;
  const auto found = given_->find(argument);
  return found != given_->end() ? &found->second : nullptr;
}

Cell Inputs::at(size_t argument, int64_t addend, const Index& global) const {
  const TensorType& type = plan_.argument_types[argument];
  uint64_t hash = mix(mix(0, recipe_.seed), argument);
  for (const int64_t coordinate : global) hash = mix(hash, coordinate);
  const HostTensor* given = find_given(argument);
  if (given == nullptr) return generate(type, addend, hash);
  if (given->extents().size() == global.size()) {
    return share_of(given->at(runtime::flat_index(global, given->extents())), type, addend, hash);
  }
  Index stacked{addend};
  stacked.insert(stacked.end(), global.begin(), global.end());
  return given->at(runtime::flat_index(stacked, given->extents()));
}

void Inputs::fill(HostTensor& tensor, size_t argument, const Shard& shard) const {
  const ShardMap map(shard);
  const bool is_partial = !plan_.argument_types[argument].partials.empty();
  const HostTensor* verbatim = is_partial ? nullptr : find_given(argument);
  Index local(shard.dims.size());
  Index global;
  for (int64_t i = 0; i < tensor.count(); ++i, runtime::next_index(local, map.extents())) {
    if (!map.to_global(local, global)) continue;
    if (verbatim != nullptr) {
      tensor.copy(i, *verbatim, runtime::flat_index(global, verbatim->extents()), 1);
    } else {
      tensor.set(i, at(argument, shard.addend.number(), global));
    }
  }
}

Cell Inputs::generate(const TensorType& type, int64_t addend, uint64_t element_hash) const {
  if (draw_of(recipe_.seed) == Draw::kSparse && (element_hash & 1) != 0) {
    return runtime::convert(0.0, type.dtype);
  }
  const uint64_t hash = mix(element_hash, addend);
  if (!recipe_.peak || type.partials.empty()) return random_cell(type.dtype, recipe_.seed, hash);
  const int side = losing_side(type, module_.meshes[type.mesh], addend, *recipe_.peak);
  return banded_cell(type, side, recipe_.seed, hash);
}

// Along each partial axis one coordinate, which changes from element to element, carries the value,
// and the others hold something that leaves it as it is. So no rounding takes part.
Cell Inputs::share_of(Cell whole, const TensorType& type, int64_t addend,
                      uint64_t element_hash) const {
  for (size_t level = type.partials.size(); level-- > 0;) {
    const int64_t extent = module_.meshes[type.mesh].extent(type.partials[level].axis);
    const int64_t coordinate = addend % extent;
    addend /= extent;
    const auto carrier = static_cast<int64_t>(mix(element_hash, level) % extent);
    element_hash = mix(element_hash, extent + coordinate);
    if (coordinate == carrier) continue;
    const Combiner combiner = combiner_at(type, level);
    const Cell rival = random_cell(type.dtype, 0, element_hash);
    if (combiner == Combiner::kAdd) whole = runtime::convert(0.0, type.dtype);
    if (combiner == Combiner::kMul) whole = runtime::convert(1.0, type.dtype);
    if (combiner == Combiner::kMax) whole = std::min(whole, rival);
    if (combiner == Combiner::kMin) whole = std::max(whole, rival);
  }
  return whole;
}

}  // namespace shardproof::sim
