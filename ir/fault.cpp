#include "ir/fault.h"

#include "ir/enum_names.h"

namespace shardproof {
namespace {

constexpr EnumNames<FaultKind, 5> kFaultNames{
    {"wrong_value", "wrong_shape", "out_of_range", "collective_mismatch", "deadlock"}};

}  // namespace

std::string_view name_of(FaultKind kind) { return kFaultNames[kind]; }
std::optional<FaultKind> fault_kind_named(std::string_view name) { return kFaultNames.find(name); }

}  // namespace shardproof
