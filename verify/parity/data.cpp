#include "verify/parity/data.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "ir/scope.h"
#include "runtime/npy.h"
#include "runtime/safetensors.h"
#include "sim/inputs.h"

namespace shardproof::parity {
namespace {

using Kind = Initializer::Kind;
using sim::mix;

constexpr std::string_view kSafetensors = ".safetensors";

double below_one(uint64_t hash) { return static_cast<double>(hash >> 11) * 0x1p-53; }

double standard_normal(uint64_t hash) {
  return std::sqrt(-2 * std::log(1 - below_one(hash))) *
         std::cos(2 * std::numbers::pi * below_one(mix(hash, 0)));
}

// Seven times in eight a token follows from the one before it, so there is something to learn.
uint64_t next_token(uint64_t previous, uint64_t hash, uint64_t vocab) {
  return (hash % 8 == 0 ? mix(hash, 0) : previous * 7 + 3) % vocab;
}

}  // namespace

LocalType Data::type_of(size_t argument) const {
  const Sizes sizes = module_.default_sizes();
  return SizeScope(module_, sizes).global_type(train_.argument_types[argument]);
}

int64_t Data::integer(const Expr& expr) const {
  const Sizes sizes = module_.default_sizes();
  try {
    return SizeScope(module_, sizes).integer(expr).number();
  } catch (const FaultError& error) {
    throw InputError(error.fault().location, error.what());
  }
}

size_t Data::argument_named(const std::string& name, const std::string& source) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < train_.argument_types.size(); ++i) {
    const Role role = train_.training->variables[i].role;
    if (role == Role::kStep || role == Role::kSeed) continue;
    if (train_.argument_name(i) == name) return i;
    if (role != Role::kState) names.push_back(train_.argument_name(i));
  }
  throw InputError(train_.location, fmt::format("{} gives '{}', but {} has only its state and: {}",
                                                source, name, train_.name, fmt::join(names, ", ")));
}

void Data::read(const std::string& flag) {
  const size_t equals = flag.find('=');
  const bool has_name = equals != std::string::npos && flag.find_first_of("/.") > equals;
  if (!has_name) {
    if (!flag.ends_with(kSafetensors))
      throw InputError(fmt::format("--input {}: write NAME=FILE.npy, or FILE.safetensors", flag));
    const runtime::Safetensors file(flag);
    if (file.names().empty()) throw InputError(flag + " holds no tensor");
    for (const std::string& name : file.names()) {
      const size_t argument = argument_named(name, flag);
      give(argument, file.read(name), flag);
    }
    return;
  }
  const std::string name = flag.substr(0, equals);
  const std::string source = flag.substr(equals + 1);
  const size_t argument = argument_named(name, "--input");
  if (source.ends_with(kSafetensors))
    return give(argument, runtime::Safetensors(source).read(name), source);
  const size_t extension = source.find(std::string(kSafetensors) + ":");
  if (extension == std::string::npos) return give(argument, runtime::read_npy(source), source);
  const size_t colon = extension + kSafetensors.size();
  give(argument, runtime::Safetensors(source.substr(0, colon)).read(source.substr(colon + 1)),
       source);
}

void Data::give(size_t argument, const HostTensor& tensor, const std::string& source) {
  const LocalType wanted = type_of(argument);
  const std::string& name = train_.argument_name(argument);
  const Location location = train_.argument_types[argument].location;
  const bool is_input = train_.training->variables[argument].role == Role::kInput;
  Shape shape = tensor.type().shape;
  if (is_input && shape.size() == wanted.shape.size() + 1 && shape[0] != Term(0))
    shape.erase(shape.begin());
  if (shape != wanted.shape || is_float(tensor.dtype()) != is_float(wanted.dtype)) {
    throw InputError(
        location,
        fmt::format("{} holds {}, but {} is {}{}", source, to_string(tensor.type()), name,
                    to_string(wanted), is_input ? ", with or without a leading dim of steps" : ""));
  }
  HostTensor converted = runtime::converted(tensor, wanted.dtype);
  require_values_fit(argument, tensor, converted, source);
  if (!given_.emplace(argument, std::move(converted)).second)
    throw InputError(location, name + " is given twice");
}

void Data::require_values_fit(size_t argument, const HostTensor& tensor,
                              const HostTensor& converted, const std::string& source) const {
  const std::optional<Initializer>& initializer = train_.training->variables[argument].initializer;
  // A negative id is the usual mark of a token to ignore, so only the upper bound counts.
  const double end = initializer && initializer->high
                         ? static_cast<double>(integer(*initializer->high))
                         : HUGE_VAL;
  const std::vector<double> written = runtime::as_doubles(tensor);
  const std::vector<double> kept = runtime::as_doubles(converted);
  for (size_t i = 0; i < kept.size(); ++i) {
    const bool survives = is_float(tensor.dtype()) ? std::isfinite(kept[i]) : kept[i] == written[i];
    if (survives && kept[i] < end) continue;
    throw InputError(
        train_.argument_types[argument].location,
        fmt::format("{} holds {}, but {} takes {}", source, written[i],
                    train_.argument_name(argument),
                    survives ? fmt::format("values below {}", end)
                             : fmt::format("finite values of {}", name_of(converted.dtype()))));
  }
}

void Data::require_complete() const {
  for (size_t i = 0; i < train_.argument_types.size(); ++i) {
    const auto& [role, initializer] = train_.training->variables[i];
    if (role == Role::kStep || role == Role::kSeed || is_given(i)) continue;
    const Location location = train_.argument_types[i].location;
    if (!initializer)
      throw InputError(location,
                       fmt::format("{0} has no initializer; add one, or give --input {0}=FILE.npy",
                                   train_.argument_name(i)));
    if (initializer->high && integer(*initializer->low) >= integer(*initializer->high)) {
      throw InputError(location,
                       fmt::format("no integer lies in {}..{}", integer(*initializer->low),
                                   integer(*initializer->high)));
    }
  }
}

HostTensor Data::value(size_t argument, int64_t step) const {
  const auto found = given_.find(argument);
  if (found == given_.end()) return generate(argument, step);
  const HostTensor& given = found->second;
  const bool is_stack = given.extents().size() > train_.argument_types[argument].dims.size();
  return is_stack ? layer_of(given, step % given.extents()[0]) : given;
}

HostTensor Data::generate(size_t argument, int64_t step) const {
  const auto& [role, initializer] = train_.training->variables[argument];
  HostTensor tensor(type_of(argument));
  if (role == Role::kStep || role == Role::kSeed) {
    tensor.set(0, role == Role::kStep ? step : seed_);
    return tensor;
  }
  uint64_t stream = mix(mix(0, seed_), step);
  for (const char letter : train_.argument_name(argument)) stream = mix(stream, letter);
  const auto low = static_cast<uint64_t>(initializer->low ? integer(*initializer->low) : 0);
  const uint64_t range = initializer->high ? integer(*initializer->high) - low : 1;
  const int64_t row = tensor.extents().empty() ? 1 : tensor.extents().back();
  uint64_t drawn = 0;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const uint64_t hash = mix(stream, i);
    if (initializer->high) {
      drawn = initializer->kind == Kind::kText && i % row > 0 ? next_token(drawn, hash, range)
                                                              : hash % range;
      tensor.set(i, static_cast<int64_t>(low + drawn));
    } else {
      const double draw =
          initializer->kind == Kind::kNormal ? standard_normal(hash) : below_one(hash);
      tensor.set(i, initializer->offset + initializer->scale * draw);
    }
  }
  return tensor;
}

HostTensor layer_of(const HostTensor& stack, int64_t index) {
  HostTensor layer(stack.dtype(), {stack.extents().begin() + 1, stack.extents().end()});
  layer.copy(0, stack, index * layer.count(), layer.count());
  return layer;
}

}  // namespace shardproof::parity
