#pragma once

#include <cstdint>

#include "runtime/host_device.h"

namespace shardproof::runtime {

// Scrambles `value` into `hash`, with the finaliser of SplitMix64.
SHARDPROOF_HOST_DEVICE inline uint64_t mix(uint64_t hash, uint64_t value) {
  uint64_t bits = hash + (value + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

}  // namespace shardproof::runtime
