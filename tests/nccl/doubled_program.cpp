// Lets the command-line tests set up the doubles under the real `shardproof-cuda`.
#include <cstdlib>
#include <string>

#include "tests/cuda/toolkit_double.h"
#include "tests/nccl/nccl_double.h"

namespace shardproof::testing {
namespace {

const bool kIsSetUp = [] {
  ToolkitDouble& toolkit = ToolkitDouble::get();
  NcclDouble& nccl = NcclDouble::get();
  if (const char* count = std::getenv("DOUBLE_GPUS")) toolkit.gpus = std::stoi(count);
  const char* given = std::getenv("DOUBLE_FAULT");
  const std::string fault = given != nullptr ? given : "";
  if (fault == "little_memory") toolkit.capacity = size_t{1} << 20;
  toolkit.is_hung = fault == "hung_gpu";
  nccl.flips_bit = fault == "flipped_bit";
  nccl.adds_twice = fault == "added_twice";
  nccl.loses_connection = fault == "lost_connection";
  return true;
}();

}  // namespace
}  // namespace shardproof::testing
