#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "sim/names.h"

namespace shardproof::sim::cpu {

// Calls `use` with the combiner as a function of two doubles. Unlike NCCL's, a maximum keeps NaN,
// so that junk cannot hide in one.
template <class Use>
void with_combiner(Combiner combiner, double /*kind*/, const Use& use) {
  switch (combiner) {
    case Combiner::kSub:
      return use([](double left, double right) { return left - right; });
    case Combiner::kMul:
      return use([](double left, double right) { return left * right; });
    case Combiner::kDiv:
      return use([](double left, double right) { return left / right; });
    case Combiner::kMax:
      return use([](double left, double right) {
        return left < right || std::isnan(right) ? right : left;
      });
    case Combiner::kMin:
      return use([](double left, double right) {
        return left > right || std::isnan(right) ? right : left;
      });
    default:
      return use([](double left, double right) { return left + right; });
  }
}

// The same for integers, which wrap. A quotient by zero is `undefined`.
template <class Use>
void with_combiner(Combiner combiner, int64_t undefined, const Use& use) {
  const auto wrapped = [](uint64_t bits) { return static_cast<int64_t>(bits); };
  switch (combiner) {
    case Combiner::kSub:
      return use([=](uint64_t left, uint64_t right) { return wrapped(left - right); });
    case Combiner::kMul:
      return use([=](uint64_t left, uint64_t right) { return wrapped(left * right); });
    case Combiner::kDiv:
      return use([=](int64_t left, int64_t right) {
        if (right == 0) return undefined ^ left;
        return right == -1 ? wrapped(0 - static_cast<uint64_t>(left)) : left / right;
      });
    case Combiner::kMax:
      return use([](int64_t left, int64_t right) { return std::max(left, right); });
    case Combiner::kMin:
      return use([](int64_t left, int64_t right) { return std::min(left, right); });
    default:
      return use([=](uint64_t left, uint64_t right) { return wrapped(left + right); });
  }
}

}  // namespace shardproof::sim::cpu
