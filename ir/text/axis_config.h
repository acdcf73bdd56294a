#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace shardproof {

// The mesh axes, outermost first, that may shard a dim with this logical name.
struct AxisRule {
  std::string name;
  std::vector<std::string> axes;
};

// A mesh axis, by its size within a slice of devices and across slices.
struct ConfiguredAxis {
  // A size that takes the devices that the others leave. One `ici` and one `dcn` may have it.
  static constexpr int64_t kRest = -1;

  std::string name;
  int64_t ici = 1;
  int64_t dcn = 1;
};

// What `--rules` and `--devices` put in place of a file's own rules and first mesh.
struct AxisConfig {
  std::string path;
  std::optional<std::vector<AxisRule>> rules;
  // Empty to keep the file's mesh.
  std::vector<ConfiguredAxis> mesh;
  std::optional<int64_t> slices;
  std::optional<int64_t> devices;
};

}  // namespace shardproof
