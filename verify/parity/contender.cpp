#include "verify/parity/contender.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/shards.h"
#include "verify/parity/rank_check.h"

namespace shardproof::parity {
namespace {

// How often a step has passed an annotation, which it has at least once.
template <class Value>
int64_t passes(const std::map<WatchKey, Value>& watched, const std::string& label) {
  return std::prev(watched.upper_bound({label, INT64_MAX}))->first.second + 1;
}

}  // namespace

std::string result_name(const Function& train, size_t result) {
  if (result == Training::kLoss) return "the loss";
  const std::vector<size_t> carried = train.training->carried();
  const size_t first_carried = train.training->first_carried();
  if (result < first_carried)
    return "the gradient of " + train.argument_name(carried[result - Training::kFirstGradient]);
  return "the updated " + train.argument_name(carried[result - first_carried]);
}

Contender::Contender(const Module& module, const Function& train, const Function& plan,
                     sim::Backend* backend)
    : train_(train),
      training_(*train.training),
      carried_(training_.carried()),
      sharded_(module, plan, backend) {}

void Contender::run(const Tensors& arguments, Baseline& baseline) {
  std::vector<Distributed> shards;
  for (size_t i = 0; i < arguments.size(); ++i)
    shards.push_back(sharded_.distribute(i, arguments[i]));
  // The count is of this next run alone.
  baseline.choices().take_replayed();
  ranks_ = sharded_.run(shards, {.choices = &baseline.choices(),
                                 .epsilon = epsilon_of(narrowest_float(train_)),
                                 .audits = ledger_.step() == 0});
  ledger_.record().replayed_choices = baseline.choices().take_replayed();
  ledger_.record().seconds = sharded_.seconds();
  run_freely(std::move(shards));
}

// The plan goes on from what its own ranks hold, as a real job does.
void Contender::run_freely(std::vector<Distributed> shards) {
  if (free_.empty()) {
    free_ = ranks_.results;
  } else {
    for (size_t i = 0; i < carried_.size(); ++i)
      shards[carried_[i]] = free_[training_.first_carried() + i];
    free_ = sharded_.results_of(shards);
    ledger_.record().seconds = sharded_.seconds();
  }
  ledger_.record().loss = runtime::as_double(assembled(free_[Training::kLoss]).at(0));
}

HostTensor Contender::assembled(const Distributed& tensor) const {
  return sim::assembled(sharded_.context(), *tensor.type, tensor.shard_of());
}

// In the order in which they are computed, so that the first to differ is nearest to the cause.
void Contender::compare(const Tensors& arguments, Baseline& baseline, Optimizers& optimizers) {
  compare_watched(baseline, false);
  compare_result(Training::kLoss, baseline, Training::kLoss);
  compare_watched(baseline, true);
  for (size_t i = training_.first_carried(); i-- > Training::kFirstGradient;)
    compare_result(i, baseline, i);
  compare_update(arguments, optimizers);
  if (!std::isfinite(ledger_.record().loss)) {
    ledger_.give_up(
        fmt::format("going on from its own weights, the sharded run's loss is {} by step {}",
                    ledger_.record().loss, ledger_.step()));
  }
}

void Contender::compare_result(size_t result, Baseline& baseline, size_t in_baseline,
                               Tensor before) {
  compare_on_ranks(
      sharded_.context(), result_name(train_, result), ranks_.results[result], baseline,
      {[&](const WholeResults& run) { return run.results[in_baseline]; }, std::move(before)},
      ledger_);
}

void Contender::compare_watched(Baseline& baseline, bool gradients) {
  const sim::Context& context = sharded_.context();
  for (const WatchKey& key : baseline.results().watch_order) {
    const auto found = ranks_.watched.find(key);
    if (found == ranks_.watched.end() || key.first.starts_with("the gradient of ") != gradients)
      continue;
    const Distributed& held = found->second;
    const Tensor& whole = baseline.results().watched.at(key);
    // Two annotations of one name need not be of one tensor.
    const bool is_comparable =
        whole &&
        passes(baseline.results().watched, key.first) == passes(ranks_.watched, key.first) &&
        std::ranges::all_of(context.module.meshes[held.type->mesh].ranks(),
                            [&](int64_t rank) { return held.by_rank.contains(rank); }) &&
        SizeScope(context.module, context.sizes).global_type(*held.type).shape == whole->type.shape;
    if (!is_comparable) {
      ledger_.pass_over(key.first);
      continue;
    }
    compare_on_ranks(context, key.first, held, baseline,
                     {[&](const WholeResults& run) { return run.watched.at(key); }}, ledger_);
  }
}

// Adam turns rounding in a gradient near zero into a whole step, so the baseline's optimizer is
// given the plan's own gradients.
void Contender::compare_update(const Tensors& arguments, Optimizers& optimizers) {
  Tensors with_gradients = arguments;
  for (size_t i = Training::kFirstGradient; i < training_.first_carried(); ++i)
    with_gradients.push_back(sim::on_cpu(assembled(ranks_.results[i])));
  Baseline update(optimizers.own, optimizers.other, optimizers.is_f64, std::move(with_gradients));
  const size_t weights = training_.first_carried() - Training::kFirstGradient;
  // State comes before the weights that it moves.
  for (size_t turn = 0; turn < carried_.size(); ++turn) {
    const size_t i = (turn + weights) % carried_.size();
    compare_result(training_.first_carried() + i, update, i, arguments[carried_[i]]);
  }
}

}  // namespace shardproof::parity
