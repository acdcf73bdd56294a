#include "runtime/host_tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>

#include "ir/arith/checked.h"
#include "runtime/conversions.h"

namespace shardproof::runtime {
namespace {

double before_rounding(Cell cell, DType dtype) {
  const auto* integer = std::get_if<int64_t>(&cell);
  return integer != nullptr && dtype != DType::kF64 ? with_sticky_bit(*integer) : as_double(cell);
}

template <class Integer>
Integer to_integer(Cell cell) {
  if (const auto* integer = std::get_if<int64_t>(&cell)) return static_cast<Integer>(*integer);
  return saturated<Integer>(std::get<double>(cell));
}

template <class T>
T read_bits(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void write_bits(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

Cell load(const std::byte* from, DType dtype) {
  switch (dtype) {
    case DType::kF64:
      return read_bits<double>(from);
    case DType::kF32:
      return double{read_bits<float>(from)};
    case DType::kI64:
      return read_bits<int64_t>(from);
    case DType::kI32:
      return int64_t{read_bits<int32_t>(from)};
    case DType::kBool:
      return int64_t{read_bits<uint8_t>(from) != 0};
    case DType::kBF16:
      return BF16::decode(read_bits<uint16_t>(from));
    default:
      return F16::decode(read_bits<uint16_t>(from));
  }
}

void store(std::byte* to, DType dtype, Cell cell) {
  switch (dtype) {
    case DType::kF64:
      return write_bits(to, as_double(cell));
    case DType::kF32:
      return write_bits(to, static_cast<float>(before_rounding(cell, dtype)));
    case DType::kI64:
      return write_bits(to, to_integer<int64_t>(cell));
    case DType::kI32:
      return write_bits(to, to_integer<int32_t>(cell));
    case DType::kBool:
      return write_bits(to, static_cast<uint8_t>(as_double(cell) != 0));
    case DType::kBF16:
      return write_bits(to, BF16::encode(before_rounding(cell, dtype)));
    default:
      return write_bits(to, F16::encode(before_rounding(cell, dtype)));
  }
}

template <class Stored, class Value, class Decode = std::identity>
void read_run(const std::byte* from, std::span<Value> into, Decode decode = {}) {
  for (size_t i = 0; i < into.size(); ++i)
    into[i] = decode(read_bits<Stored>(from + i * sizeof(Stored)));
}

template <class Stored, class Value, class Encode = std::identity>
void write_run(std::byte* to, std::span<const Value> values, Encode encode = {}) {
  for (size_t i = 0; i < values.size(); ++i)
    write_bits(to + i * sizeof(Stored), static_cast<Stored>(encode(values[i])));
}

template <class Word>
void copy_strided(const std::byte* from, std::byte* to, std::span<const int64_t> extents,
                  std::span<const int64_t> strides, int64_t count) {
  constexpr auto kWidth = static_cast<int64_t>(sizeof(Word));
  const int64_t inner = count / extents[0];
  for (int64_t i = 0; i < extents[0]; ++i, from += strides[0] * kWidth, to += inner * kWidth) {
    if (extents.size() == 1) {
      write_bits(to, read_bits<Word>(from));
    } else {
      copy_strided<Word>(from, to, extents.subspan(1), strides.subspan(1), inner);
    }
  }
}

int64_t count_of(const Index& extents) {
  if (std::ranges::count(extents, 0) > 0) return 0;
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, checked::mul);
}

template <class Value>
void convert_by_runs(const HostTensor& source, HostTensor& result) {
  std::array<Value, 512> run;
  for (int64_t first = 0; first < source.count(); first += std::ssize(run)) {
    const std::span<Value> part(run.data(), std::min(std::ssize(run), source.count() - first));
    source.read(first, part);
    result.write(first, std::span<const Value>(part));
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
      count_(count_of(extents_)),
      bytes_(checked::mul(count_, width_)) {}

Cell HostTensor::at(int64_t element) const { return load(data(element), dtype_); }

void HostTensor::set(int64_t element, Cell cell) { store(data(element), dtype_, cell); }

void HostTensor::copy(int64_t to, const HostTensor& source, int64_t from, int64_t length) {
  std::copy_n(source.data(from), length * width_, data(to));
}

void HostTensor::read(int64_t first, std::span<double> into) const {
  if (dtype_ == DType::kF64) return read_run<double>(data(first), into);
  if (dtype_ == DType::kF32) return read_run<float>(data(first), into);
  if (dtype_ == DType::kBF16)
    return read_run<uint16_t>(data(first), into, [](uint16_t bits) { return BF16::decode(bits); });
  read_run<uint16_t>(data(first), into, [](uint16_t bits) { return F16::decode(bits); });
}

void HostTensor::read(int64_t first, std::span<int64_t> into) const {
  if (dtype_ == DType::kI64) return read_run<int64_t>(data(first), into);
  if (dtype_ == DType::kI32) return read_run<int32_t>(data(first), into);
  read_run<uint8_t>(data(first), into, [](uint8_t byte) { return byte != 0; });
}

void HostTensor::write(int64_t first, std::span<const double> values) {
  if (dtype_ == DType::kF64) return write_run<double>(data(first), values);
  if (dtype_ == DType::kF32) return write_run<float>(data(first), values);
  if (dtype_ == DType::kBF16)
    return write_run<uint16_t>(data(first), values,
                               [](double value) { return BF16::encode(value); });
  write_run<uint16_t>(data(first), values, [](double value) { return F16::encode(value); });
}

void HostTensor::write(int64_t first, std::span<const int64_t> values) {
  if (dtype_ == DType::kI64) return write_run<int64_t>(data(first), values);
  if (dtype_ == DType::kI32) return write_run<int32_t>(data(first), values);
  write_run<uint8_t>(data(first), values, [](int64_t value) { return value != 0; });
}

bool same_bits(const HostTensor& one, const HostTensor& other) {
  return std::equal(one.data(), one.data() + one.byte_count(), other.data());
}

std::vector<double> as_doubles(const HostTensor& tensor) {
  if (!is_float(tensor.dtype())) return as_doubles(converted(tensor, DType::kF64));
  std::vector<double> values(tensor.count());
  tensor.read(0, values);
  return values;
}

HostTensor converted(const HostTensor& tensor, DType dtype) {
  HostTensor result(dtype, tensor.extents());
  if (is_float(dtype) != is_float(tensor.dtype())) {
    for (int64_t i = 0; i < result.count(); ++i) result.set(i, tensor.at(i));
  } else if (is_float(dtype)) {
    convert_by_runs<double>(tensor, result);
  } else {
    convert_by_runs<int64_t>(tensor, result);
  }
  return result;
}

Index strides_of(const Index& extents) {
  Index strides(extents.size(), 1);
  for (size_t dim = extents.size(); dim-- > 1;)
    strides[dim - 1] = checked::mul(strides[dim], extents[dim]);
  return strides;
}

HostTensor restrided(const HostTensor& tensor, const Index& extents, const Index& strides) {
  HostTensor result(tensor.dtype(), extents);
  if (result.count() == 0) return result;
  // Dims that follow one another in the source make one longer inner loop.
  Index lengths{1};
  Index steps{0};
  for (size_t dim = 0; dim < extents.size(); ++dim) {
    if (extents[dim] == 1) continue;
    if (lengths.back() > 1 && steps.back() != strides[dim] * extents[dim]) {
      lengths.push_back(1);
      steps.emplace_back();
    }
    lengths.back() *= extents[dim];
    steps.back() = strides[dim];
  }
  const size_t width = byte_size(tensor.dtype());
  const auto copy = width == 8   ? copy_strided<uint64_t>
                    : width == 4 ? copy_strided<uint32_t>
                    : width == 2 ? copy_strided<uint16_t>
                                 : copy_strided<uint8_t>;
  copy(tensor.data(), result.data(), lengths, steps, result.count());
  return result;
}

HostTensor transposed(const HostTensor& tensor, const std::vector<size_t>& perm) {
  const Index own = tensor.count() == 0 ? Index(perm.size()) : strides_of(tensor.extents());
  Index extents;
  Index strides;
  for (const size_t dim : perm) {
    extents.push_back(tensor.extents()[dim]);
    strides.push_back(own[dim]);
  }
  return restrided(tensor, extents, strides);
}

}  // namespace shardproof::runtime
