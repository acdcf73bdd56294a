#include "ir/type.h"

#include <algorithm>

#include "ir/enum_names.h"

namespace shardproof {
namespace {

constexpr EnumNames<SplitRule, 4> kSplitNames{{"chunk", "flat", "padded", "balanced"}};

}  // namespace

std::string_view name_of(SplitRule rule) { return kSplitNames[rule]; }
std::optional<SplitRule> split_rule_named(std::string_view name) { return kSplitNames.find(name); }

std::vector<size_t> TensorType::partial_axes() const {
  std::vector<size_t> axes(partials.size());
  std::ranges::transform(partials, axes.begin(), &Partial::axis);
  return axes;
}

std::vector<size_t> TensorType::replicated_axes(const Mesh& on) const {
  std::vector<size_t> named = partial_axes();
  for (const Dimension& dim : dims) named.insert(named.end(), dim.axes.begin(), dim.axes.end());
  std::vector<size_t> replicated;
  for (size_t axis = 0; axis < on.axes().size(); ++axis) {
    if (std::ranges::find(named, axis) == named.end()) replicated.push_back(axis);
  }
  return replicated;
}

Term element_count(const Shape& shape) {
  // An empty tensor has no elements even if its other extents would overflow.
  if (std::ranges::find(shape, Term(0)) != shape.end()) return 0;
  Term count = 1;
  for (const Term extent : shape) count = count * extent;
  return count;
}

Formula equal(const Shape& left, const Shape& right) {
  Formula same = left.size() == right.size();
  for (size_t i = 0; i < left.size() && !same.is_false(); ++i) same &= equal(left[i], right[i]);
  return same;
}

std::string to_string(const LocalType& type) {
  std::string text = std::string(name_of(type.dtype)) + "[";
  for (size_t i = 0; i < type.shape.size(); ++i) {
    text += (i > 0 ? ", " : "") + to_string(type.shape[i]);
  }
  return text + "]";
}

}  // namespace shardproof
