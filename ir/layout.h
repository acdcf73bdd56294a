#pragma once

#include <cstdint>
#include <vector>

#include "ir/mesh.h"
#include "ir/type.h"

namespace shardproof {

// What one rank holds of one dimension: `runs` stretches of consecutive global indices, stored one
// after another. Local index `run * length + offset` is global index `global(run, offset)`.
struct DimShard {
  int64_t runs = 1;
  Term length;
  // How much of each run is data. Less than `length` only under split(padded).
  Term filled;
  // Meaningless where nothing is filled.
  Term start;
  Term stride;

  Term extent() const { return length * runs; }
  Term global(Term run, Term offset) const { return start + run * stride + offset; }
};

// What one rank holds of a tensor.
struct Shard {
  std::vector<DimShard> dims;
  // Which addend of a partial tensor: row-major over TensorType::partials. Otherwise 0.
  Term addend;
  // Of its holder in the mesh.
  Term position;

  Shape shape() const;
};

// The meaning of dist attributes. `global` must meet each dimension's `required_divisor`.
Shard shard_at(const TensorType& type, const Shape& global, const Mesh& mesh, Term position);

// What a zigzag or strided extent must be a multiple of; 1 for any other.
int64_t required_divisor(const Dimension& dim, const Mesh& mesh);

}  // namespace shardproof
