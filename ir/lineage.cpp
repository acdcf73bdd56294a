#include "ir/lineage.h"

#include <array>

namespace shardproof {
namespace {

constexpr std::array kFloats{DType::kF64, DType::kF32, DType::kBF16, DType::kF16};

uint32_t bit_of(DType dtype) { return 1U << static_cast<unsigned>(dtype); }

uint32_t floats_holding(DType dtype) {
  uint32_t holders = 0;
  for (const DType each : kFloats) holders |= fits_in(dtype, each) ? bit_of(each) : 0;
  return holders;
}

// Whether there is a float among the inputs, and each of them fits.
bool floats_fit(uint32_t inputs, DType to) {
  bool has_float = false;
  for (const DType each : kFloats) {
    if ((inputs & bit_of(each)) == 0) continue;
    if (!fits_in(each, to)) return false;
    has_float = true;
  }
  return has_float;
}

}  // namespace

Lineage Lineage::of_input(DType dtype) {
  Lineage lineage = of_constant(dtype);
  lineage.inputs_ = bit_of(dtype);
  return lineage;
}

Lineage Lineage::of_constant(DType dtype) {
  Lineage lineage;
  lineage.holders_ = floats_holding(dtype);
  return lineage;
}

Lineage Lineage::combined(Lineage other, DType dtype, bool chooses) const {
  Lineage lineage = of_constant(dtype);
  if (chooses) lineage.holders_ |= holders_ & other.holders_;
  lineage.inputs_ = inputs_ | other.inputs_;
  return lineage;
}

bool Lineage::survives_cast(DType from, DType to, DType judged) const {
  if (fits_in(from, to)) return true;
  if (!is_float(from) || !is_float(to)) return false;
  if ((holders_ & bit_of(to)) != 0) return true;
  // This rounds no more than computing in `to` would, and the result promises no more than that.
  return floats_fit(inputs_, to) && is_float(judged) && fits_in(judged, to);
}

Lineage Lineage::narrowed(DType to) const { return inputs_ == 0 ? of_constant(to) : of_input(to); }

}  // namespace shardproof
