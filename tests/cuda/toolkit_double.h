#pragma once

#include <cstddef>

namespace shardproof::testing {

// The state of a stand-in for the CUDA runtime and cuBLAS, with one GPU. Queued work runs on the
// host, and only once the stream has been polled. A call that breaks a rule returns an error.
struct ToolkitDouble {
  static ToolkitDouble& get();

  // What a test may set.
  size_t capacity = size_t{1} << 30;
  bool is_hung = false;
  bool kernels_crash = false;

  // What it may read. The pool keeps freed memory until it is trimmed or destroyed.
  size_t used_bytes = 0;
  size_t spare_bytes = 0;
  int handles = 0;
  int host_copies = 0;
  // Calls that real libraries would have blocked in, with no deadline.
  int blocking_calls = 0;
};

}  // namespace shardproof::testing
