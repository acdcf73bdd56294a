#pragma once

#include <cstdint>

#include "ir/dtype.h"

namespace shardproof {

// What decides whether a cast of an element is exact. It follows from the ops that made the
// element and never from its value, so the checker and the simulator always find the same.
class Lineage {
 public:
  static Lineage of_input(DType dtype);
  // Also of junk.
  static Lineage of_constant(DType dtype);

  // Of an op in `dtype` on this and `other`. One that `chooses` gives one of its operands.
  Lineage combined(Lineage other, DType dtype, bool chooses) const;
  // Whether the cast leaves the element, and its lineage, as they are. `judged` is the dtype of
  // the result that the element goes into.
  bool survives_cast(DType from, DType to, DType judged) const;
  // After any other cast: an input of that dtype, or still a constant.
  Lineage narrowed(DType to) const;

 private:
  // A bit for each dtype that holds the element, and for that of each input that it came from.
  uint32_t holders_ = 0;
  uint32_t inputs_ = 0;
};

}  // namespace shardproof
