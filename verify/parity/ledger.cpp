#include "verify/parity/ledger.h"

#include <fmt/core.h>

#include <algorithm>

namespace shardproof::parity {
namespace {

// From here on, a gradient that is half or twice what it should be would pass.
constexpr double kBlindTolerance = 0.5;

std::vector<int64_t> index_of(int64_t element, const std::vector<int64_t>& extents) {
  std::vector<int64_t> index(extents.size());
  for (size_t dim = extents.size(); dim-- > 0; element /= extents[dim])
    index[dim] = element % extents[dim];
  return index;
}

}  // namespace

void Ledger::add(const std::string& tensor, Numbers actual, Numbers wanted,
                 const std::vector<int64_t>& extents, double tolerance,
                 const std::function<void(Difference&)>& explain) {
  const Distance apart = distance(actual, wanted);
  const double scale = magnitude(wanted) > 0 ? magnitude(wanted) : 1;
  const Gap gap{apart.largest / scale, tolerance / scale};
  const auto [row, is_new] = rows_.try_emplace(tensor, verdict_.tensors.size());
  // Zeros that need a tolerance are zeros by luck.
  const double blindness = magnitude(wanted) == 0 && tolerance > 0 ? 1 : gap.tolerance;
  if (is_new) verdict_.tensors.push_back({tensor, step(), gap, blindness});
  TensorRecord& worst = verdict_.tensors[row->second];
  worst.least_tolerance = std::min(worst.least_tolerance, blindness);
  if (is_open() && gap.share() > worst.gap.share())
    worst = {tensor, step(), gap, worst.least_tolerance};
  if (gap.share() > record().gap.share() || record().gap.tolerance + record().gap.error == 0)
    record().gap = gap;
  if (!gap.differs() || !is_open()) return;
  if (verdict_.difference) {
    std::vector<std::string>& others = verdict_.difference->others;
    if (tensor != verdict_.difference->tensor && std::ranges::count(others, tensor) == 0)
      others.push_back(tensor);
    return;
  }
  explain(verdict_.difference.emplace(Difference{.step = step(),
                                                 .tensor = tensor,
                                                 .index = index_of(apart.element, extents),
                                                 .wanted = wanted[apart.element],
                                                 .actual = actual[apart.element],
                                                 .gap = gap}));
}

void Ledger::give_up(const std::string& reason) { verdict_.reason = reason; }

Verdict Ledger::finish() {
  for (const TensorRecord& tensor : verdict_.tensors) {
    if (tensor.least_tolerance >= kBlindTolerance) verdict_.lost_in_rounding.push_back(tensor.name);
  }
  if (!verdict_.reason.empty()) verdict_.outcome = Outcome::kUnknown;
  if (verdict_.difference) verdict_.outcome = Outcome::kMismatch;
  return std::move(verdict_);
}

}  // namespace shardproof::parity
