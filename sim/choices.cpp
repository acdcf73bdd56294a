#include "sim/choices.h"

#include <algorithm>
#include <cmath>

#include "sim/distance.h"

namespace shardproof::sim {
namespace {

// How many steps of rounding, relative to a row's largest score, may lie between two runs.
constexpr double kSteps = 32;

// Whether moving each score by `reach` could change the choice or its order.
bool has_near_tie(std::vector<double> scores, size_t count, double reach) {
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return false;
  const auto end = scores.begin() + static_cast<ptrdiff_t>(std::min(count + 1, scores.size()));
  std::ranges::partial_sort(scores, end, std::greater());
  return std::adjacent_find(scores.begin(), end, [&](double high, double low) {
           return high - low <= 2 * reach;
         }) != end;
}

template <class Row, class Visit>
void for_each_row(const HostTensor& scores, const HostTensor& chosen, const Visit& visit) {
  Row row{std::vector<double>(scores.extents().back()),
          std::vector<int64_t>(chosen.extents().back())};
  for (int64_t i = 0; i * std::ssize(row.chosen) < chosen.count(); ++i) {
    scores.read(i * std::ssize(row.scores), row.scores);
    chosen.read(i * std::ssize(row.chosen), row.chosen);
    visit(i, row);
  }
}

}  // namespace

TopKHook Choices::recorder() {
  return [this](const HostTensor& scores, const HostTensor& chosen) {
    for_each_row<Row>(scores, chosen, [&](int64_t /*index*/, const Row& row) {
      rows_[{row.scores.size(), row.chosen.size()}].push_back(row);
    });
  };
}

TopKHook Choices::replayer(double epsilon) {
  return [this, epsilon](const HostTensor& scores, HostTensor& chosen) {
    for_each_row<Row>(scores, chosen, [&](int64_t index, const Row& row) {
      const double reach = kSteps * epsilon * magnitude(row.scores);
      const Row* same =
          has_near_tie(row.scores, row.chosen.size(), reach) ? nearest(row, reach) : nullptr;
      if (same == nullptr) return;
      if (!std::ranges::is_permutation(same->chosen, row.chosen)) replayed_.insert(same);
      chosen.write(index * std::ssize(row.chosen), std::span<const int64_t>(same->chosen));
    });
  };
}

const Choices::Row* Choices::nearest(const Row& row, double reach) const {
  const auto alike = rows_.find({row.scores.size(), row.chosen.size()});
  if (alike == rows_.end()) return nullptr;
  const Row* found = nullptr;
  for (const Row& candidate : alike->second) {
    const auto is_close = [&](double one, double other) {
      return one == other || std::abs(one - other) < reach;
    };
    if (!std::ranges::equal(candidate.scores, row.scores, is_close)) continue;
    reach = distance(candidate.scores, row.scores).largest;
    found = &candidate;
    if (reach == 0) break;
  }
  return found;
}

}  // namespace shardproof::sim
