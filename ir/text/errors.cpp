#include "ir/text/errors.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

#include "ir/limits.h"

namespace shardproof::text {
namespace {

constexpr size_t kQuotedBytes = 60;
constexpr size_t kMostEdits = 2;
// Unwinding is slow, and a file can use a broken declaration a million times.
constexpr size_t kUnreportedErrors = 1000;

// Ignores case, and counts a swap of neighbours as one edit.
size_t edit_distance(std::string_view left, std::string_view right) {
  std::array<std::array<uint8_t, kQuotedBytes + kMostEdits + 1>, 3> rows{};
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (size_t i = 1; i <= left.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& previous = rows[(i + 2) % 3];
    const auto& older = rows[(i + 1) % 3];
    row[0] = i;
    for (size_t j = 1; j <= right.size(); ++j) {
      const bool same = std::tolower(left[i - 1]) == std::tolower(right[j - 1]);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (same ? 0 : 1)});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        row[j] = std::min<int>(row[j], older[j - 2] + 1);
      }
    }
  }
  return rows[left.size() % 3][right.size()];
}

}  // namespace

void fail_with(Location location, fmt::string_view message, fmt::format_args args) {
  throw InputError(location, fmt::vformat(message, args));
}

void ErrorList::throw_if_any() {
  if (diagnostics_.empty()) return;
  stopped_ = true;
  std::ranges::stable_sort(diagnostics_, {}, [](const Diagnostic& diagnostic) {
    return std::pair(diagnostic.location.line, diagnostic.location.column);
  });
  throw InputError(diagnostics_);
}

void ErrorList::stop(Location location, std::string message) {
  add(location, std::move(message));
  throw_if_any();
  throw std::logic_error("an error was lost");
}

void ErrorList::add(Location location, std::string message) {
  // A def's mistake shows again at each call.
  const auto is_same = [&](const Diagnostic& earlier) {
    return earlier.location == location && earlier.message == message;
  };
  if (std::ranges::any_of(diagnostics_, is_same)) return count_unreported();
  diagnostics_.push_back({location, std::move(message)});
  if (diagnostics_.size() >= limits::kErrorsPerFile) throw_if_any();
}

void ErrorList::count_unreported() {
  if (diagnostics_.empty()) throw std::logic_error("an error was never reported");
  if (++unreported_ >= kUnreportedErrors) throw_if_any();
}

std::string quoted(std::string_view text) {
  return fmt::format("'{}{}'", text.substr(0, kQuotedBytes),
                     text.size() > kQuotedBytes ? "..." : "");
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string did_you_mean(std::string_view name, const std::vector<std::string_view>& candidates) {
  if (name.size() > kQuotedBytes) return {};
  const size_t allowed = std::min<size_t>(name.size() / 3, kMostEdits);
  std::pair<size_t, std::string_view> best{allowed + 1, {}};
  for (const std::string_view candidate : candidates) {
    if (candidate.size() + allowed < name.size() || candidate.size() > name.size() + allowed ||
        candidate == name) {
      continue;
    }
    best = std::min(best, {edit_distance(name, candidate), candidate});
  }
  return best.second.empty() ? "" : fmt::format("; did you mean {}?", quoted(best.second));
}

}  // namespace shardproof::text
