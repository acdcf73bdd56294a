#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "verify/parity/choices.h"
#include "verify/parity/steps.h"

namespace shardproof::parity {

// The narrowest float that the function names anywhere.
DType narrowest_float(const Function& function);
// The gap between 1 and the next number of a float dtype, and 0 for any other.
double epsilon_of(DType dtype);

// One run of a func on whole tensors, and how far rounding may move each of its values. That is
// measured against the same func in another precision: f64, or f32 for a func in f64.
class Baseline {
 public:
  using Choice = std::function<Tensor(const WholeResults&)>;

  Baseline(WholeStep& own, WholeStep& other, bool is_f64, Tensors arguments);

  const WholeResults& results() const { return first_.own; }
  Choices& choices() { return choices_; }
  // Absolute. One run can be right by luck, above all in a scalar or beside a kink. So where
  // `error` is too large for that run and `may_look_again`, more are made, on nudged arguments.
  double tolerance(const Choice& choose, double error, bool may_look_again);

 private:
  struct Pair {
    WholeResults own;
    std::optional<WholeResults> other;
  };

  double noise(const Pair& pair, const Choice& choose) const;

  WholeStep& own_;
  WholeStep& other_;
  bool is_f64_;
  Tensors arguments_;
  Choices choices_;
  Pair first_;
  std::vector<Pair> nudged_;
};

}  // namespace shardproof::parity
