#pragma once

#include "runtime/buffer_device.h"

namespace shardproof::testing {

// What the suite runs on. Each of the two test programs defines it.
runtime::BufferDevice& device_under_test();

}  // namespace shardproof::testing
