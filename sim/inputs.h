#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "runtime/mix.h"
#include "sim/names.h"
#include "sim/replay.h"

namespace shardproof::sim {

// Global tensors by argument. One with an extra leading dim holds a partial argument's addends.
using GivenInputs = std::map<size_t, HostTensor>;

using runtime::mix;

// The values of a plan's arguments: those given, and for the rest a pure function of the recipe.
class Inputs {
 public:
  // `given` may be null; it must have the arguments' dtypes and shapes, and outlive the inputs.
  Inputs(const Module& module, const Function& plan, InputRecipe recipe,
         const GivenInputs* given = nullptr)
      : module_(module), plan_(plan), recipe_(recipe), given_(given) {}

  const InputRecipe& recipe() const { return recipe_; }
  Cell at(size_t argument, int64_t addend, const Index& global) const;
  // Leaves the tail of a padded shard as it finds it.
  void fill(HostTensor& tensor, size_t argument, const Shard& shard) const;

 private:
  const HostTensor* find_given(size_t argument) const;
  Cell generate(const TensorType& type, int64_t addend, uint64_t element_hash) const;
  Cell share_of(Cell whole, const TensorType& type, int64_t addend, uint64_t element_hash) const;

  const Module& module_;
  const Function& plan_;
  InputRecipe recipe_;
  const GivenInputs* given_;
};

}  // namespace shardproof::sim
