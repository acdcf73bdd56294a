#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "ir/diagnostic.h"

namespace shardproof::launch {

inline void make_output_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("cannot make {}: {}", folder, error.message()));
}

// Where `run` writes one rank's shard of a result, whichever process does it.
inline std::string shard_path(const std::filesystem::path& folder, size_t result, int64_t rank) {
  return folder / fmt::format("result{}.rank{}.npy", result, rank);
}

}  // namespace shardproof::launch
