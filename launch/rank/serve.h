#pragma once

#include <functional>
#include <memory>

#include "launch/rank/hardware.h"
#include "launch/rank/line.h"

namespace shardproof::launch {

// Carries out the driver's orders until it says Stop. Whatever fails, even making the hardware, is
// reported to the driver, which then ends the job.
void serve(Line& line, int processes, const std::function<std::unique_ptr<Hardware>()>& make);

std::string machine_name();

}  // namespace shardproof::launch
