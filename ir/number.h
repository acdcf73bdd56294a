#pragma once

#include <gmpxx.h>

namespace shardproof {

// A number written in a program, kept exactly: 0.1 is one tenth.
struct Number {
  mpq_class finite;
  // +1 for `inf`, -1 for `-inf`, and 0 where `finite` holds the value.
  int infinity = 0;

  bool is_fraction() const { return infinity == 0 && finite.get_den() != 1; }
  bool operator==(const Number&) const = default;
};

}  // namespace shardproof
