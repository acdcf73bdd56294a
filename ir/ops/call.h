#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/ops/signature.h"

namespace shardproof {

// A number that an op puts in a tensor. In an integer tensor, `inf` and `-inf` are the dtype's
// extremes and other numbers wrap; in a bool tensor, `-inf` and zero are false.
struct Scalar {
  // Null where the program gave an integer expression, whose value is `integer`.
  const Number* literal = nullptr;
  Term integer;
};

// The members of a collective, as one caller names them.
struct Group {
  // Null for `group=`, whose ranks are `listed`.
  const MeshAxes* over = nullptr;
  std::vector<int64_t> listed;
  int64_t size = 0;
  // The caller's place in group order.
  Term own_index;
};

// One op as one rank executes it: attributes evaluated, conditions required, result type known.
// Each op sets the fields that name it.
struct Call {
  const Op* op = nullptr;
  // For a send, the type of what is sent.
  LocalType result;
  // slice, concat, pad, all_gather, reduce_scatter, and all_to_all's concat_dim.
  size_t dim = 0;
  size_t split_dim = 0;
  // The start of slice and update_slice, pad's before, a ragged bound, and a shift reduced to
  // 0..size.
  Term offset;
  std::vector<size_t> perm;
  // pad, full, and arithmetic with a number, which is operand `scalar_operand`.
  Scalar scalar;
  std::optional<size_t> scalar_operand;
  ReduceOp reduce = ReduceOp::kSum;
  // Of an op that has one.
  Signature signature;
  Group group;
  // broadcast: the root's place in group order.
  Term root_index;
  // send, recv and permute(pairs=): global ranks. Without a source, permute gives zeros.
  std::vector<Term> destinations;
  std::optional<Term> source;
};

}  // namespace shardproof
