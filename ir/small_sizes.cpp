#include "ir/small_sizes.h"

#include <algorithm>
#include <span>

#include "ir/scope.h"

namespace shardproof {
namespace {

// Enough for three sizes that are each a multiple of 24.
constexpr int64_t kMostTries = 300'000;

// Gives the `free` sizes all the values that add up to `sum`, in ascending order, while `visit`
// returns true.
bool for_each_split(std::span<const size_t> free, int64_t sum, Sizes& sizes,
                    const std::function<bool()>& visit) {
  if (free.empty()) return visit();
  const int64_t most = sum - (std::ssize(free) - 1);
  for (int64_t value = free.size() == 1 ? most : 1; value <= most; ++value) {
    sizes[free[0]] = value;
    if (!for_each_split(free.subspan(1), sum - value, sizes, visit)) return false;
  }
  return true;
}

}  // namespace

std::vector<Sizes> small_sizes(const Module& module, const Function& function, size_t count) {
  std::vector<size_t> free = sizes_of(module, function);
  std::erase_if(free, [&](size_t index) { return module.sizes[index].fixed; });
  Sizes sizes = module.default_sizes();
  if (free.empty()) return {sizes};
  const std::vector<Expr> assumptions = assumptions_of(module, function);
  SizeScope scope(module, sizes);
  const auto holds = [&](const Expr& assumption) { return scope.condition(assumption).is_true(); };
  std::vector<Sizes> found;
  int64_t tries = 0;
  const auto keep_if_allowed = [&] {
    if (std::ranges::all_of(assumptions, holds)) found.push_back(sizes);
    return found.size() < count && ++tries < kMostTries;
  };
  for (int64_t sum = std::ssize(free); for_each_split(free, sum, sizes, keep_if_allowed);) ++sum;
  return found;
}

}  // namespace shardproof
