#include "ir/expand/bundle.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardproof::expand {
namespace {

std::string described(const Bundle& bundle) {
  if (bundle.is_single()) return "one tensor";
  return fmt::format("the bundle [{}]", fmt::join(bundle.fields, ", "));
}

}  // namespace

ValueId Bundle::single(Location location, std::string_view need) const {
  if (is_single()) return values[0];
  throw InputError(location, fmt::format("{} takes one tensor, not {}", need, described(*this)));
}

size_t Bundle::field(const std::string& name, Location location) const {
  const auto found = std::ranges::find(fields, name);
  if (found != fields.end()) return found - fields.begin();
  throw InputError(location,
                   fmt::format("this is {}, which has no field '{}'", described(*this), name));
}

Values Bundle::ordered_like(const Bundle& model, Location location) const {
  if (fields == model.fields) return values;
  if (!std::ranges::is_permutation(fields, model.fields)) {
    throw InputError(location,
                     fmt::format("{} stands where {} belongs", described(*this), described(model)));
  }
  Values ordered;
  for (const std::string& name : model.fields) ordered.push_back(values[field(name, location)]);
  return ordered;
}

}  // namespace shardproof::expand
