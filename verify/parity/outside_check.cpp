#include "verify/parity/outside_check.h"

#include <algorithm>
#include <cmath>

#include "verify/parity/baseline.h"
#include "verify/parity/pattern.h"

namespace shardproof::parity {
namespace {

constexpr double kShareInF64 = 1e-9;
constexpr double kTimesDrift = 8;
constexpr double kLeastSteps = 8;
// A gradient that is zero but for rounding is judged as if it were this share of the largest.
constexpr double kNegligibleInF64 = 1e-5;

}  // namespace

double OutsideCheck::tolerance(size_t result, const Tensors& results) {
  const std::vector<double> own = numbers_of(results[result]);
  double scale = magnitude(own);
  if (in_f64_ == nullptr) {
    for (size_t i = Training::kFirstGradient;
         result != Training::kLoss && i < train_.training->first_carried(); ++i) {
      scale = std::max(scale, kNegligibleInF64 * magnitude(numbers_of(results[i])));
    }
    return kShareInF64 * scale;
  }
  const double drift = distance(own, numbers_of(precise_[result])).largest / scale;
  if (std::isfinite(drift)) drift_[result] = std::max(drift_[result], drift);
  return scale *
         std::max(kTimesDrift * drift_[result], kLeastSteps * epsilon_of(narrowest_float(train_)));
}

void OutsideCheck::compare_result(size_t result, const std::string& name, Numbers actual,
                                  Location location, const Tensors& results, Ledger& ledger) {
  const std::vector<double> wanted = numbers_of(results[result]);
  const double allowed = tolerance(result, results);
  ledger.add(name, actual, wanted, sim::host_of(results[result]).extents(), allowed,
             [&](Difference& difference) {
               difference.location = location;
               difference.pattern = pattern_of(actual, wanted, allowed,
                                               module_.meshes[train_.result_types[result].mesh]);
             });
}

void OutsideCheck::compare(const Tensors& arguments, const Tensors& results, Ledger& ledger) {
  const Training& training = *train_.training;
  if (in_f64_ != nullptr) {
    Tensors own = arguments;
    const std::vector<size_t> carried = training.carried();
    for (size_t i = 0; i < carried.size() && !precise_.empty(); ++i)
      own[carried[i]] = precise_[training.first_carried() + i];
    precise_ = in_f64_->run(own).results;
  }
  const int64_t step = ledger.step();
  if (step >= std::ssize(run_.losses)) return;
  ledger.record().outside_loss = run_.losses[step];
  compare_result(Training::kLoss, "the outside run's loss", std::span(run_.losses).subspan(step, 1),
                 train_.result_types[Training::kLoss].location, results, ledger);
  const std::vector<size_t> weights = training.arguments(Role::kWeight);
  for (size_t i = 0; i < run_.gradients.size(); ++i) {
    if (step >= run_.gradients[i].extents()[0]) continue;
    compare_result(Training::kFirstGradient + i,
                   "the outside run's gradient of " + train_.argument_name(weights[i]),
                   runtime::as_doubles(layer_of(run_.gradients[i], step)),
                   train_.argument_types[weights[i]].location, results, ledger);
  }
}

}  // namespace shardproof::parity
