#include "sim/choices.h"

#include <algorithm>
#include <cmath>

#include "sim/distance.h"

namespace shardproof::sim {
namespace {

// How many steps of rounding may lie between two runs' scores.
constexpr double kSteps = 32;
// A score this many times the size of a usual last choice is a mask, such as -1e9.
constexpr double kTimesUsual = 1024;

double least_mask(const std::vector<Choices::Row>& rows) {
  std::vector<double> sizes;
  for (const Choices::Row& row : rows) {
    const double last = row.scores[row.chosen.back()];
    sizes.push_back(std::isfinite(last) ? std::abs(last) : 0);
  }
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  return kTimesUsual * *middle;
}

// How far rounding may move a score of one row. It goes by the row's largest score, but a mask
// widens only its own reach.
class Reach {
 public:
  Reach(Numbers scores, double mask, double epsilon) : share_(kSteps * epsilon) {
    for (const double score : scores) {
      if (std::abs(score) < mask) scale_ = std::max(scale_, std::abs(score));
    }
  }

  double of(double score) const {
    return share_ * std::max(scale_, std::isfinite(score) ? std::abs(score) : 0);
  }

 private:
  double share_;
  double scale_ = 0;
};

// Whether rounding could change the choice or its order.
bool has_near_tie(std::vector<double> scores, size_t count, const Reach& reach) {
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return false;
  const auto end = scores.begin() + static_cast<ptrdiff_t>(std::min(count + 1, scores.size()));
  std::ranges::partial_sort(scores, end, std::greater());
  return std::adjacent_find(scores.begin(), end, [&](double high, double low) {
           return high - low <= reach.of(high) + reach.of(low);
         }) != end;
}

// Of the rows that have these scores up to rounding.
const Choices::Row* nearest(const std::vector<Choices::Row>& rows, Numbers scores,
                            const Reach& reach) {
  const Choices::Row* found = nullptr;
  // As a share of the reach.
  double least = 1;
  for (const Choices::Row& candidate : rows) {
    double farthest = 0;
    for (size_t i = 0; i < scores.size() && farthest < least; ++i) {
      if (candidate.scores[i] == scores[i]) continue;
      const double share = std::abs(candidate.scores[i] - scores[i]) / reach.of(scores[i]);
      farthest = std::isnan(share) ? HUGE_VAL : std::max(farthest, share);
    }
    if (farthest >= least) continue;
    least = farthest;
    found = &candidate;
    if (least == 0) break;
  }
  return found;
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
  std::map<Rows::key_type, double> masks;
  for (const auto& [shape, rows] : rows_) masks[shape] = least_mask(rows);
  return [this, epsilon, masks](const HostTensor& scores, HostTensor& chosen) {
    const auto alike = rows_.find({scores.extents().back(), chosen.extents().back()});
    if (alike == rows_.end()) return;
    for_each_row<Row>(scores, chosen, [&](int64_t index, const Row& row) {
      const Reach reach(row.scores, masks.at(alike->first), epsilon);
      if (!has_near_tie(row.scores, row.chosen.size(), reach)) return;
      const Row* same = nearest(alike->second, row.scores, reach);
      if (same == nullptr) return;
      if (!std::ranges::is_permutation(same->chosen, row.chosen)) replayed_.insert(same);
      chosen.write(index * std::ssize(row.chosen), std::span<const int64_t>(same->chosen));
    });
  };
}

}  // namespace shardproof::sim
