#include "verify/parity/parity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ir/limits.h"
#include "sim/dense_run.h"
#include "sim/shards.h"
#include "verify/parity/outside_check.h"
#include "verify/parity/rank_check.h"

namespace shardproof::parity {
namespace {

// How often a step has passed an annotation, which it has at least once.
template <class Value>
int64_t passes(const std::map<WatchKey, Value>& watched, const std::string& label) {
  return std::prev(watched.upper_bound({label, INT64_MAX}))->first.second + 1;
}

class Trainer {
 public:
  Trainer(const Subject& subject, const Data& data, const OutsideRun* outside)
      : train_(subject.train),
        training_(*train_.training),
        carried_(training_.carried()),
        data_(data),
        is_f64_(narrowest_float(train_) == DType::kF64),
        whole_(subject.module, train_),
        yardstick_(subject.yardstick, *subject.yardstick.find(train_.name)),
        optimizer_(subject.module, optimizer_of(train_)),
        yardstick_optimizer_(subject.yardstick, optimizer_of(yardstick_.func())),
        sharded_(subject.module, subject.plan),
        arguments_(training_.variables.size()) {
    if (outside != nullptr)
      outside_.emplace(subject.module, train_, *outside, is_f64_ ? nullptr : &yardstick_);
    for (const size_t argument : carried_)
      arguments_[argument] = sim::on_cpu(data.value(argument, 0));
  }

  // Returns whether training can go on.
  bool step() {
    ledger_.begin_step();
    std::vector<Distributed> shards;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (std::ranges::count(carried_, i) == 0)
        arguments_[i] = sim::on_cpu(data_.value(i, ledger_.step()));
      shards.push_back(sharded_.distribute(i, arguments_[i]));
    }
    Baseline baseline(whole_, yardstick_, is_f64_, arguments_);
    const Tensors& results = baseline.results().results;
    ledger_.record().recorded = baseline.results().recorded;
    // The count is of this next run alone.
    baseline.choices().take_replayed();
    const RankResults ranks =
        sharded_.run(shards, baseline.choices().replayer(epsilon_of(narrowest_float(train_))));
    ledger_.record().replayed_choices = baseline.choices().take_replayed();
    run_freely(std::move(shards), ranks);
    ledger_.record().baseline_loss =
        runtime::as_double(sim::host_of(results[Training::kLoss]).at(0));
    if (!is_usable(baseline.results())) return false;
    compare_through_gradients(baseline, ranks);
    compare_update(ranks);
    if (outside_) outside_->compare(arguments_, results, ledger_);
    for (size_t i = 0; i < carried_.size(); ++i)
      arguments_[carried_[i]] = results[training_.first_carried() + i];
    if (!std::isfinite(ledger_.record().loss)) {
      ledger_.give_up(
          fmt::format("going on from its own weights, the sharded run's loss is {} by step {}",
                      ledger_.record().loss, ledger_.step()));
    }
    return true;
  }

  Verdict finish() { return ledger_.finish(); }

 private:
  // The plan goes on from what its own ranks hold, as a real job does.
  void run_freely(std::vector<Distributed> shards, const RankResults& from_baseline) {
    for (size_t i = 0; i < carried_.size() && !free_.empty(); ++i)
      shards[carried_[i]] = free_[training_.first_carried() + i];
    free_ = free_.empty() ? from_baseline.results : sharded_.run(shards).results;
    ledger_.record().loss = runtime::as_double(assembled(free_[Training::kLoss]).at(0));
  }

  HostTensor assembled(const Distributed& tensor) const {
    return sim::assembled(sharded_.context(), *tensor.type, tensor.shard_of());
  }

  std::string result_name(size_t result) const {
    if (result == Training::kLoss) return "the loss";
    if (result < training_.first_carried())
      return "the gradient of " + train_.argument_name(carried_[result - Training::kFirstGradient]);
    return "the updated " + train_.argument_name(carried_[result - training_.first_carried()]);
  }

  bool is_usable(const WholeResults& baseline) {
    for (size_t i = 0; i < baseline.results.size(); ++i) {
      if (all_finite(runtime::as_doubles(sim::host_of(baseline.results[i])))) continue;
      ledger_.give_up(fmt::format("in the baseline itself, {} is not finite at step {}",
                                  result_name(i), ledger_.step()));
      return false;
    }
    return true;
  }

  void compare_result(size_t result, const RankResults& ranks, Baseline& baseline,
                      size_t in_baseline, Tensor before = nullptr) {
    compare_on_ranks(
        sharded_.context(), result_name(result), ranks.results[result], baseline,
        {[&](const WholeResults& run) { return run.results[in_baseline]; }, std::move(before)},
        ledger_);
  }

  void compare_watched(Baseline& baseline, const RankResults& ranks, bool gradients) {
    for (const WatchKey& key : baseline.results().watch_order) {
      const auto found = ranks.watched.find(key);
      if (found == ranks.watched.end() || key.first.starts_with("the gradient of ") != gradients)
        continue;
      const Distributed& held = found->second;
      const Tensor& whole = baseline.results().watched.at(key);
      const sim::Context& context = sharded_.context();
      // Two annotations of one name need not be of one tensor.
      const bool is_comparable =
          whole &&
          passes(baseline.results().watched, key.first) == passes(ranks.watched, key.first) &&
          std::ranges::all_of(context.module.meshes[held.type->mesh].ranks(),
                              [&](int64_t rank) { return held.by_rank.contains(rank); }) &&
          SizeScope(context.module, context.sizes).global_type(*held.type).shape ==
              whole->type.shape;
      if (!is_comparable) {
        ledger_.pass_over(key.first);
        continue;
      }
      compare_on_ranks(context, key.first, held, baseline,
                       {[&](const WholeResults& run) { return run.watched.at(key); }}, ledger_);
    }
  }

  // In the order in which they are computed, so that the first to differ is nearest to the cause.
  void compare_through_gradients(Baseline& baseline, const RankResults& ranks) {
    compare_watched(baseline, ranks, false);
    compare_result(Training::kLoss, ranks, baseline, Training::kLoss);
    compare_watched(baseline, ranks, true);
    for (size_t i = training_.first_carried(); i-- > Training::kFirstGradient;)
      compare_result(i, ranks, baseline, i);
  }

  // Adam turns rounding in a gradient near zero into a whole step, so the baseline's optimizer is
  // given the plan's own gradients.
  void compare_update(const RankResults& ranks) {
    Tensors arguments = arguments_;
    for (size_t i = Training::kFirstGradient; i < training_.first_carried(); ++i)
      arguments.push_back(sim::on_cpu(assembled(ranks.results[i])));
    Baseline update(optimizer_, yardstick_optimizer_, is_f64_, std::move(arguments));
    const size_t weights = training_.first_carried() - Training::kFirstGradient;
    // State comes before the weights that it moves.
    for (size_t turn = 0; turn < carried_.size(); ++turn) {
      const size_t i = (turn + weights) % carried_.size();
      compare_result(training_.first_carried() + i, ranks, update, i, arguments_[carried_[i]]);
    }
  }

  const Function& train_;
  const Training& training_;
  std::vector<size_t> carried_;
  const Data& data_;
  bool is_f64_;
  WholeStep whole_;
  WholeStep yardstick_;
  WholeStep optimizer_;
  WholeStep yardstick_optimizer_;
  ShardedStep sharded_;
  std::optional<OutsideCheck> outside_;
  // The baseline's.
  Tensors arguments_;
  // The last results of the free-running plan.
  std::vector<Distributed> free_;
  Ledger ledger_;
};

}  // namespace

DType yardstick_dtype(const Function& train) {
  return narrowest_float(train) == DType::kF64 ? DType::kF32 : DType::kF64;
}

std::optional<Fault> rehearse(const Subject& subject) {
  const Sizes sizes = subject.module.default_sizes();
  sim::require_valid_sizes(subject.module, subject.plan, sizes);
  try {
    if (const std::optional<Location> excess =
            sim::rehearse(subject.module, subject.plan, sizes, Deadline())) {
      throw InputError(
          *excess,
          fmt::format(
              "the ranks' tensors pass the limit of {} GiB here; train a smaller model with --set",
              limits::kSimulatedBytes >> 30));
    }
  } catch (const FaultError& error) {
    return error.fault();
  }
  return std::nullopt;
}

Verdict train_and_compare(const Subject& subject, const Data& data, int64_t steps,
                          const OutsideRun* outside, const std::function<void()>& after_step) {
  Trainer trainer(subject, data, outside);
  try {
    for (int64_t step = 0; step < steps && trainer.step(); ++step) {
      if (after_step) after_step();
    }
  } catch (const JunkInBaseline& error) {
    Verdict verdict = trainer.finish();
    verdict.steps.pop_back();
    verdict.reason = fmt::format("at step {}, {}", verdict.steps.size(), error.what());
    if (!verdict.difference) verdict.outcome = Outcome::kUnknown;
    return verdict;
  } catch (const FaultError& error) {
    Verdict verdict = trainer.finish();
    verdict.steps.pop_back();
    verdict.outcome = Outcome::kMismatch;
    if (!verdict.difference) verdict.fault = error.fault();
    return verdict;
  }
  return trainer.finish();
}

}  // namespace shardproof::parity
