#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "ir/type.h"

namespace shardproof::runtime {

// An index into a tensor, or its extents.
using Index = std::vector<int64_t>;

// One element: a double for the float dtypes, and an integer for the rest.
using Cell = std::variant<double, int64_t>;

// What a cast makes of `cell`. Floats round once, to nearest and ties to even; a float becomes an
// integer by truncation and clamping, NaN being zero; integers wrap; bool is whether it is not
// zero.
Cell convert(Cell cell, DType dtype);
double as_double(Cell cell);

Index extents_of(const Shape& shape);
// Steps to the next index in row-major order. After the last it returns false.
bool next_index(Index& index, const Index& extents);
int64_t flat_index(const Index& index, const Index& extents);

// A row-major tensor in this process's memory, in the dtype's own bits.
class HostTensor {
 public:
  // Of zeros.
  HostTensor(DType dtype, Index extents);
  explicit HostTensor(const LocalType& type) : HostTensor(type.dtype, extents_of(type.shape)) {}

  DType dtype() const { return dtype_; }
  const Index& extents() const { return extents_; }
  LocalType type() const { return {dtype_, {extents_.begin(), extents_.end()}}; }
  int64_t count() const { return count_; }

  std::byte* data(int64_t element = 0) { return bytes_.data() + element * width_; }
  const std::byte* data(int64_t element = 0) const { return bytes_.data() + element * width_; }
  size_t byte_count() const { return bytes_.size(); }

  Cell at(int64_t element) const;
  // Stores `convert(cell, dtype())`.
  void set(int64_t element, Cell cell);
  // The same for a run of elements. Doubles are for a float tensor, and integers for any other.
  void read(int64_t first, std::span<double> into) const;
  void read(int64_t first, std::span<int64_t> into) const;
  void write(int64_t first, std::span<const double> values);
  void write(int64_t first, std::span<const int64_t> values);
  // Copies the bits of `length` elements from a tensor of the same dtype.
  void copy(int64_t to, const HostTensor& source, int64_t from, int64_t length);

 private:
  DType dtype_;
  int64_t width_;
  Index extents_;
  int64_t count_;
  std::vector<std::byte> bytes_;
};

// The tensors must be of one type.
bool same_bits(const HostTensor& one, const HostTensor& other);
// Of any dtype.
std::vector<double> as_doubles(const HostTensor& tensor);
HostTensor converted(const HostTensor& tensor, DType dtype);
// How many elements one step along each dim passes.
Index strides_of(const Index& extents);
// A step along dim i of the result is `strides[i]` elements of `tensor`; zero repeats.
HostTensor restrided(const HostTensor& tensor, const Index& extents, const Index& strides);
// Dim i of the result is dim `perm[i]` of `tensor`.
HostTensor transposed(const HostTensor& tensor, const std::vector<size_t>& perm);

}  // namespace shardproof::runtime
