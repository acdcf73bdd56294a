#pragma once

#include <string>

#include "launch/messages.h"
#include "runtime/buffer_device.h"
#include "runtime/wire.h"

namespace shardproof::launch {

// What a backend gives one process. Backends differ in nothing else.
class Hardware {
 public:
  Hardware() = default;
  Hardware(const Hardware&) = delete;
  Hardware& operator=(const Hardware&) = delete;
  virtual ~Hardware() = default;

  // All but the machine's name.
  virtual Hello hello() = 0;
  virtual runtime::BufferDevice& device() = 0;
  // The first call joins the other processes, which must all make it.
  virtual runtime::Wire& wire(const std::string& token) = 0;
  // Waits for the device's queued work.
  virtual void synchronize() = 0;
};

}  // namespace shardproof::launch
