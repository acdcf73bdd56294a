#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <string>

namespace shardproof::launch {

// Where `run` writes one rank's shard of a result, whichever process does it.
inline std::string shard_path(const std::filesystem::path& folder, size_t result, int64_t rank) {
  return folder / fmt::format("result{}.rank{}.npy", result, rank);
}

}  // namespace shardproof::launch
