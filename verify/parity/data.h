#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ir/module.h"
#include "sim/names.h"

namespace shardproof::parity {

using runtime::HostTensor;
using runtime::Tensor;

// The values of a train's arguments: from files, or else a function of the seed, the name, the step
// and the global index. Errors are InputErrors at the tensor's declaration.
class Data {
 public:
  Data(const Module& module, const Function& train, int64_t seed)
      : module_(module), train_(train), seed_(seed) {}

  // Takes NAME=FILE.npy, NAME=FILE.safetensors, NAME=FILE.safetensors:KEY, or FILE.safetensors.
  void read(const std::string& flag);
  // An input may have a leading dim of steps, which is gone through again when it runs out.
  void give(size_t argument, const HostTensor& tensor, const std::string& source);
  bool is_given(size_t argument) const { return given_.contains(argument); }
  void require_complete() const;

  // An input at that step, or the first value of a weight or of state.
  HostTensor value(size_t argument, int64_t step) const;
  LocalType type_of(size_t argument) const;
  int64_t seed() const { return seed_; }

 private:
  size_t argument_named(const std::string& name, const std::string& source) const;
  int64_t integer(const Expr& expr) const;
  void require_values_fit(size_t argument, const HostTensor& tensor, const HostTensor& converted,
                          const std::string& source) const;
  HostTensor generate(size_t argument, int64_t step) const;

  const Module& module_;
  const Function& train_;
  int64_t seed_;
  std::map<size_t, HostTensor> given_;
};

// The tensor at one index of the first dim.
HostTensor layer_of(const HostTensor& stack, int64_t index);

}  // namespace shardproof::parity
