#pragma once

#include <string>
#include <vector>

#include "ir/expand/emitter.h"

namespace shardproof::expand {

// What a name holds: one value, or a tensor for each of some fields.
struct Bundle {
  Values values;
  // Empty for one value.
  std::vector<std::string> fields;

  bool is_single() const { return fields.empty(); }
  // Throws InputError for a bundle; `need` says what takes one tensor only.
  ValueId single(Location location, std::string_view need) const;
  // The index of the field. Throws InputError if there is none.
  size_t field(const std::string& name, Location location) const;
  // The values in the order of the fields of `model`, which must be the same ones.
  Values ordered_like(const Bundle& model, Location location) const;
};

}  // namespace shardproof::expand
