#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace shardproof {

// The spellings of an enum's values, in their order of declaration.
template <class Enum, size_t kCount>
struct EnumNames {
  std::array<std::string_view, kCount> names;

  std::string_view operator[](Enum value) const { return names.at(static_cast<size_t>(value)); }

  std::optional<Enum> find(std::string_view name) const {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) return std::nullopt;
    return static_cast<Enum>(found - names.begin());
  }
};

}  // namespace shardproof
