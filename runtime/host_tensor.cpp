#include "runtime/host_tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/arith/checked.h"

namespace shardproof::runtime {
namespace {

constexpr int kHalfSign = 0x8000;

// Rounds straight to bf16 or f16. The usual libraries go by way of float, and so round twice.
uint16_t encode_half(double value, DType dtype) {
  if (std::isnan(value)) return kHalfSign - 1;
  const int fraction_bits = significant_bits(dtype) - 1;
  const int bias = max_exponent(dtype);
  int64_t bits = (2 * bias + 1) << fraction_bits;
  if (std::isfinite(value)) {
    const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
    // The leading bit of the significand, and any carry, add themselves to the exponent field.
    const int64_t significand = std::llrint(std::ldexp(std::abs(value), fraction_bits - exponent));
    bits = std::min(bits, (int64_t{exponent + bias - 1} << fraction_bits) + significand);
  }
  return static_cast<uint16_t>(bits | (std::signbit(value) ? kHalfSign : 0));
}

double decode_half(uint16_t bits, DType dtype) {
  const int fraction_bits = significant_bits(dtype) - 1;
  const int bias = max_exponent(dtype);
  const int field = (bits % kHalfSign) >> fraction_bits;
  const int fraction = bits % (1 << fraction_bits);
  double magnitude = std::ldexp(fraction + (field > 0 ? 1 << fraction_bits : 0),
                                std::max(field, 1) - bias - fraction_bits);
  if (field > 2 * bias) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >= kHalfSign ? -magnitude : magnitude;
}

// A double that rounds to any narrower float as `value` itself would: dropped bits leave a mark.
double with_sticky_bit(int64_t value) {
  constexpr int64_t kExact = int64_t{1} << 53;
  constexpr int64_t kMark = int64_t{1} << 11;
  if ((value > kExact || value < -kExact) && value % kMark != 0) value = (value & -kMark) | kMark;
  return static_cast<double>(value);
}

double before_rounding(Cell cell, DType dtype) {
  const auto* integer = std::get_if<int64_t>(&cell);
  return integer != nullptr && dtype != DType::kF64 ? with_sticky_bit(*integer) : as_double(cell);
}

template <class Integer>
Integer to_integer(Cell cell) {
  if (const auto* integer = std::get_if<int64_t>(&cell)) return static_cast<Integer>(*integer);
  using Limits = std::numeric_limits<Integer>;
  const double real = std::get<double>(cell);
  if (std::isnan(real)) return 0;
  if (real >= static_cast<double>(Limits::max())) return Limits::max();
  return real <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<Integer>(real);
}

template <class T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void write(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

Cell load(const std::byte* from, DType dtype) {
  switch (dtype) {
    case DType::kF64:
      return read<double>(from);
    case DType::kF32:
      return double{read<float>(from)};
    case DType::kI64:
      return read<int64_t>(from);
    case DType::kI32:
      return int64_t{read<int32_t>(from)};
    case DType::kBool:
      return int64_t{read<uint8_t>(from) != 0};
    default:
      return decode_half(read<uint16_t>(from), dtype);
  }
}

void store(std::byte* to, DType dtype, Cell cell) {
  switch (dtype) {
    case DType::kF64:
      return write(to, as_double(cell));
    case DType::kF32:
      return write(to, static_cast<float>(before_rounding(cell, dtype)));
    case DType::kI64:
      return write(to, to_integer<int64_t>(cell));
    case DType::kI32:
      return write(to, to_integer<int32_t>(cell));
    case DType::kBool:
      return write(to, static_cast<uint8_t>(as_double(cell) != 0));
    default:
      return write(to, encode_half(before_rounding(cell, dtype), dtype));
  }
}

}  // namespace

Cell convert(Cell cell, DType dtype) {
  std::byte bits[sizeof(double)];
  store(bits, dtype, cell);
  return load(bits, dtype);
}

double as_double(Cell cell) {
  return std::visit([](auto number) { return static_cast<double>(number); }, cell);
}

Index extents_of(const Shape& shape) {
  Index extents(shape.size());
  std::ranges::transform(shape, extents.begin(), &Term::number);
  return extents;
}

bool next_index(Index& index, const Index& extents) {
  for (size_t dim = index.size(); dim-- > 0;) {
    if (++index[dim] < extents[dim]) return true;
    index[dim] = 0;
  }
  return false;
}

int64_t flat_index(const Index& index, const Index& extents) {
  int64_t flat = 0;
  for (size_t dim = 0; dim < index.size(); ++dim) flat = flat * extents[dim] + index[dim];
  return flat;
}

HostTensor::HostTensor(DType dtype, Index extents)
    : dtype_(dtype),
      width_(static_cast<int64_t>(byte_size(dtype))),
      extents_(std::move(extents)),
      count_(element_count(type().shape).number()),
      bytes_(checked::mul(count_, width_)) {}

Cell HostTensor::at(int64_t element) const { return load(data(element), dtype_); }

void HostTensor::set(int64_t element, Cell cell) { store(data(element), dtype_, cell); }

void HostTensor::copy(int64_t to, const HostTensor& source, int64_t from, int64_t length) {
  std::copy_n(source.data(from), length * width_, data(to));
}

HostTensor converted(const HostTensor& tensor, DType dtype) {
  HostTensor result(dtype, tensor.extents());
  for (int64_t i = 0; i < result.count(); ++i) result.set(i, tensor.at(i));
  return result;
}

HostTensor transposed(const HostTensor& tensor, const std::vector<size_t>& perm) {
  Index extents;
  for (const size_t dim : perm) extents.push_back(tensor.extents()[dim]);
  HostTensor result(tensor.dtype(), extents);
  Index index(perm.size());
  Index source(perm.size());
  for (int64_t element = 0; element < result.count(); ++element) {
    for (size_t dim = 0; dim < perm.size(); ++dim) source[perm[dim]] = index[dim];
    result.copy(element, tensor, flat_index(source, tensor.extents()), 1);
    next_index(index, extents);
  }
  return result;
}

}  // namespace shardproof::runtime
