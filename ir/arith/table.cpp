#include "ir/arith/table.h"

namespace shardproof {
namespace {

// Only these join a stretch, so that no step can overflow.
bool is_small(Term term) {
  return term.is_number() && term.number() > INT32_MIN && term.number() <= INT32_MAX;
}

}  // namespace

void Table::append(int64_t key, Term value) {
  if (!stretches_.empty()) {
    Stretch& last = stretches_.back();
    if (key == last.first_key + last.count && is_small(value) && is_small(last.first_value)) {
      const int64_t rise = value.number() - last.first_value.number();
      if (last.count == 1) last.step = rise;
      if (rise == last.step * last.count) {
        ++last.count;
        return;
      }
    }
  }
  stretches_.push_back({key, value});
}

Term Table::at(Term key) const {
  return stretches_.empty() ? Term(0) : among(key, 0, stretches_.size());
}

Term Table::among(Term key, size_t begin, size_t end) const {
  if (end - begin == 1) {
    const Stretch& stretch = stretches_[begin];
    return stretch.first_value + (key - stretch.first_key) * stretch.step;
  }
  const size_t middle = begin + (end - begin) / 2;
  const Formula early = less(key, stretches_[middle].first_key);
  if (early.is_true()) return among(key, begin, middle);
  if (early.is_false()) return among(key, middle, end);
  const Term if_early = among(key, begin, middle);
  return select(early, if_early, among(key, middle, end));
}

}  // namespace shardproof
