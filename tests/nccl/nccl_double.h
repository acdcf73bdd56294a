#pragma once

#include <chrono>

namespace shardproof::testing {

// The state of a stand-in for NCCL, with one rank in each process, on the double of the toolkit.
// Nothing is buffered: a send waits for its receive. Where real NCCL would hang or corrupt memory,
// as when ranks disagree on a count, a type or the order of their calls, this reports an error.
// An id names a folder under TMPDIR, which is left behind.
struct NcclDouble {
  static NcclDouble& get();

  // What a test may set. A longer wait counts as a deadlock.
  std::chrono::milliseconds patience = std::chrono::seconds(60);
  // The lowest bit of all that this process receives is wrong.
  bool flips_bit = false;
  // Each sum has its first addend twice.
  bool adds_twice = false;
  // Every transfer ends in an asynchronous error.
  bool loses_connection = false;
};

}  // namespace shardproof::testing
