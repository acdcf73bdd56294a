#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "ir/diagnostic.h"

namespace shardproof {

enum class FaultKind : uint8_t {
  kWrongValue,
  kWrongShape,
  kOutOfRange,
  kCollectiveMismatch,
  kDeadlock,
};

std::string_view name_of(FaultKind kind);
std::optional<FaultKind> fault_kind_named(std::string_view name);

// How a well-formed program breaks its claim at some sizes.
struct Fault {
  FaultKind kind = FaultKind::kOutOfRange;
  Location location;
  std::string message;
  // Empty for a fault in a `func`, which runs on no rank.
  std::optional<int64_t> rank;
  // Other places that take part, such as where each rank of a deadlock waits.
  std::vector<Diagnostic> notes;
};

class FaultError : public std::runtime_error {
 public:
  explicit FaultError(Fault fault) : std::runtime_error(fault.message), fault_(std::move(fault)) {}

  const Fault& fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace shardproof
