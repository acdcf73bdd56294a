#pragma once

#include <cstddef>
#include <functional>

namespace shardproof::testing {

// The state of a stand-in for the CUDA runtime and cuBLAS. Queued work runs on the
// host, and only once the stream has been polled. A call that breaks a rule returns an error.
struct ToolkitDouble {
  static ToolkitDouble& get();
  // For doubles of other libraries. The second returns whether the stream is one.
  static bool holds(const void* address, size_t bytes);
  static bool enqueue(void* stream, std::function<void()> work);

  // What a test may set.
  int gpus = 1;
  size_t capacity = size_t{1} << 30;
  bool is_hung = false;
  bool kernels_crash = false;

  // What it may read. The pool keeps freed memory until it is trimmed or destroyed.
  size_t used_bytes = 0;
  size_t spare_bytes = 0;
  int current_gpu = 0;
  int handles = 0;
  int host_copies = 0;
  // Calls that real libraries would have blocked in, with no deadline.
  int blocking_calls = 0;
};

}  // namespace shardproof::testing
