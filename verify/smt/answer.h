#pragma once

#include <cstdint>

#include "verify/smt/model.h"

namespace shardproof::smt {

enum class Status : uint8_t { kSat, kUnsat, kUnknown };

struct Answer {
  Status status = Status::kUnknown;
  // If satisfiable, a value for each variable of the constraints, checked by evaluating them.
  Assignment assignment;
};

}  // namespace shardproof::smt
