#pragma once

#include <cstdint>
#include <vector>

#include "ir/arith/term.h"

namespace shardproof {

// Integers to look up by a Term. Stretches with a constant step are kept as one affine piece, so a
// regular table of any length costs a symbolic key little.
class Table {
 public:
  // Keys must ascend.
  void append(int64_t key, Term value);

  // A key that was not appended gives an arbitrary value.
  Term at(Term key) const;

 private:
  struct Stretch {
    int64_t first_key = 0;
    Term first_value;
    int64_t step = 0;
    int64_t count = 1;
  };

  Term among(Term key, size_t begin, size_t end) const;

  std::vector<Stretch> stretches_;
};

}  // namespace shardproof
