#pragma once

#include <map>

#include "verify/parity/ledger.h"
#include "verify/parity/outside.h"
#include "verify/parity/steps.h"

namespace shardproof::parity {

// Compares an outside run with the baseline. That run went on from its own weights, so rounding
// piles up; how much it may is measured on a run of the baseline in f64 that does the same.
class OutsideCheck {
 public:
  // `in_f64` is null if the baseline is. The arguments must outlive the check.
  OutsideCheck(const Module& module, const Function& train, const OutsideRun& run,
               WholeStep* in_f64)
      : module_(module), train_(train), run_(run), in_f64_(in_f64) {}

  // For each step in turn, with what the baseline took and gave.
  void compare(const Tensors& arguments, const Tensors& results, Ledger& ledger);

 private:
  double tolerance(size_t result, const Tensors& results);
  void compare_result(size_t result, const std::string& name, Numbers actual, Location location,
                      const Tensors& results, Ledger& ledger);

  const Module& module_;
  const Function& train_;
  const OutsideRun& run_;
  WholeStep* in_f64_;
  Tensors precise_;
  // By result: the baseline's largest relative error so far.
  std::map<size_t, double> drift_;
};

}  // namespace shardproof::parity
