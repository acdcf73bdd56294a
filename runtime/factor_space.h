#pragma once

#include <cstdint>
#include <initializer_list>

#include "runtime/device.h"
#include "runtime/host_tensor.h"

// The loops that a kernel's signature asks for, on any Device.
namespace shardproof::runtime {

Factors joined(std::initializer_list<Factors> parts);
// Those of `factors` that `other` has, or lacks.
Factors filtered(Factors factors, const Factors& other, bool shared);

class FactorSpace {
 public:
  explicit FactorSpace(const Kernel& kernel);

  Index extents(const Factors& factors) const;
  int64_t count(const Factors& factors) const;
  // The steps along the dims `wanted` in a tensor whose dims are `held`; zero for any that it
  // lacks.
  Index strides(const Factors& held, const Factors& wanted) const;

 private:
  Index extents_;
};

// An einsum as [batch, rows, inner] times [batch, inner, columns].
struct Contraction {
  explicit Contraction(const Signature& signature);

  Factors batch;
  Factors rows;
  Factors columns;
  Factors inner;
};

// A gather or scatter as a table [batch, outer, rows, width] and indices [batch, picks]. What they
// pick is [batch, outer, picks, width].
struct Picking {
  // The kernel's result must not be empty.
  static Picking of(const Kernel& kernel);

  int64_t batch = 1;
  int64_t outer = 1;
  int64_t rows = 1;
  int64_t width = 1;
  int64_t picks = 1;
};

}  // namespace shardproof::runtime
