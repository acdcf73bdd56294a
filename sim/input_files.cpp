#include "sim/input_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "runtime/npy.h"
#include "sim/claim.h"

namespace shardproof::sim {
namespace {

size_t argument_named(const Function& function, const std::string& name) {
  std::vector<std::string> names;
  for (const ValueId value : function.body.arguments) names.push_back(function.values[value].name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError(function.location, fmt::format("--input {}: {} has no such argument, only: {}",
                                                    name, function.name, fmt::join(names, ", ")));
  }
  return found - names.begin();
}

// NumPy has no bf16, so one may come as the f32 of the same values.
HostTensor read_as(const TensorType& type, const std::string& path) {
  HostTensor tensor = runtime::read_npy(path);
  if (type.dtype != DType::kBF16 || tensor.dtype() != DType::kF32) return tensor;
  HostTensor narrow = runtime::converted(tensor, DType::kBF16);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const double value = std::get<double>(tensor.at(i));
    if (narrow.at(i) != Cell(value) && !std::isnan(value)) {
      throw InputError(type.location, fmt::format("{} holds {}, which is not a bf16", path, value));
    }
  }
  return narrow;
}

bool is_stack_of_addends(const TensorType& type, const HostTensor& tensor) {
  return !type.partials.empty() && tensor.extents().size() == type.dims.size() + 1;
}

void adopt_sizes(const Module& module, const TensorType& type, const HostTensor& tensor,
                 const std::string& path, std::map<int64_t, std::string>& adopted, Sizes& sizes) {
  const size_t first = is_stack_of_addends(type, tensor) ? 1 : 0;
  for (size_t dim = 0; dim < type.dims.size(); ++dim) {
    const ExprNode& extent = *type.dims[dim].extent;
    const int64_t found = tensor.extents()[first + dim];
    if (extent.kind != ExprKind::kSize || module.sizes[extent.number].fixed || found == 0) continue;
    if (adopted.emplace(extent.number, path).second) sizes[extent.number] = found;
  }
}

// Judged before any size is known, so the message names none.
void require_dtype_and_dims(const TensorType& type, const HostTensor& tensor,
                            const std::string& path) {
  const size_t dims = type.dims.size();
  if (tensor.dtype() == type.dtype &&
      (tensor.extents().size() == dims || is_stack_of_addends(type, tensor)))
    return;
  throw InputError(
      type.location,
      fmt::format("{} holds {}, but this argument needs {} with {} dim{}{}", path,
                  to_string(tensor.type()), name_of(type.dtype), dims, dims == 1 ? "" : "s",
                  type.partials.empty() ? "" : ", or one more for its addends"));
}

// `sources` says which sizes came from which file.
void require_valid_adopted_sizes(const Module& module, const Function& function, const Sizes& sizes,
                                 const std::map<int64_t, std::string>& sources) {
  try {
    require_valid_sizes(module, function, sizes);
  } catch (const InputError& error) {
    std::string message = error.diagnostics()[0].message;
    for (const auto& [size, path] : sources) {
      message += fmt::format("; {}={} comes from the shape of {}", module.sizes[size].name,
                             sizes[size], path);
    }
    throw InputError(error.diagnostics()[0].location, message);
  }
}

void require_fit(SizeScope& scope, const TensorType& type, const HostTensor& tensor,
                 const std::string& path) {
  LocalType wanted = scope.global_type(type);
  if (is_stack_of_addends(type, tensor)) {
    wanted.shape.insert(wanted.shape.begin(), addend_count(type, scope.module().meshes[type.mesh]));
  }
  if (tensor.type().shape != wanted.shape) {
    throw InputError(type.location, fmt::format("{} holds {}, but this argument needs {}", path,
                                                to_string(tensor.type()), to_string(wanted)));
  }
}

}  // namespace

GivenInputs read_input_files(const Module& module, const Function& function,
                             const std::vector<std::string>& flags, Sizes& sizes) {
  GivenInputs given;
  std::map<size_t, std::string> paths;
  std::map<int64_t, std::string> adopted;
  for (const std::string& flag : flags) {
    const size_t equals = flag.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--input {}: write NAME=FILE.npy", flag));
    }
    const size_t argument = argument_named(function, flag.substr(0, equals));
    if (!paths.emplace(argument, flag.substr(equals + 1)).second) {
      throw InputError(fmt::format("--input gives {} twice", flag.substr(0, equals)));
    }
    const TensorType& type = function.argument_types[argument];
    const auto entry = given.emplace(argument, read_as(type, paths[argument])).first;
    require_dtype_and_dims(type, entry->second, paths[argument]);
    adopt_sizes(module, type, entry->second, paths[argument], adopted, sizes);
  }
  require_valid_adopted_sizes(module, function, sizes, adopted);
  SizeScope scope(module, sizes);
  for (const auto& [argument, tensor] : given) {
    require_fit(scope, function.argument_types[argument], tensor, paths[argument]);
  }
  return given;
}

}  // namespace shardproof::sim
