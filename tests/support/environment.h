#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace shardproof::testing {

inline int64_t from_environment(const char* name, int64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoll(value) : otherwise;
}

}  // namespace shardproof::testing
