#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runtime/host_tensor.h"

namespace shardproof::runtime {

// Reads a file's header at once and a tensor on demand, so one may come from a large checkpoint.
// Throws InputError with the path and the cause.
class Safetensors {
 public:
  explicit Safetensors(std::string path);

  std::vector<std::string> names() const;
  HostTensor read(const std::string& name) const;

 private:
  struct Entry {
    std::string dtype;
    Index extents;
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  [[noreturn]] void refuse(const std::string& cause) const;

  std::string path_;
  uint64_t data_start_ = 0;
  uint64_t data_bytes_ = 0;
  std::map<std::string, Entry> entries_;
};

}  // namespace shardproof::runtime
