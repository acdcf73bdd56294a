#pragma once

#include <memory>

#include "runtime/wire.h"

namespace shardproof::launch {

// Moves host memory among all processes of an MpiWorld, which must outlive it.
std::unique_ptr<runtime::Wire> make_mpi_wire();

}  // namespace shardproof::launch
