#pragma once

#include "runtime/buffer_device.h"

namespace shardproof::testing {

// What the suite runs on. Each test program defines it.
runtime::BufferDevice& device_under_test();

}  // namespace shardproof::testing
