#include "sim/drawing.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardproof::sim {
namespace {

constexpr int64_t kMaxRows = 16;
constexpr int64_t kMaxColumns = 6;

// A vector is drawn downwards; in any other tensor the last dim runs across.
int64_t column_count(const Index& extents) { return extents.size() > 1 ? extents.back() : 1; }

// The title, then a line for each row.
std::vector<std::string> grid(const std::string& title, const std::vector<std::string>& texts,
                              size_t columns) {
  size_t width = 0;
  for (const std::string& text : texts) width = std::max(width, text.size());
  std::vector<std::string> lines{" " + title};
  for (size_t i = 0; i < texts.size(); ++i) {
    if (i % columns == 0) lines.emplace_back();
    lines.back() += fmt::format("{:{}} ", texts[i], width);
  }
  return lines;
}

}  // namespace

bool is_small_enough_to_draw(const Index& extents) {
  int64_t count = 1;
  for (const int64_t extent : extents) {
    if (extent > kMaxRows || count > kMaxRows * kMaxColumns) return false;
    count *= extent;
  }
  return column_count(extents) <= kMaxColumns && count <= kMaxRows * column_count(extents);
}

std::string draw_shards(const Index& extents, const std::vector<DrawnCell>& cells,
                        const std::string& wanted_title, const std::string& actual_title) {
  std::vector<std::string> wanted;
  std::vector<std::string> actual;
  for (const DrawnCell& cell : cells) {
    wanted.push_back(" " + cell.wanted);
    actual.push_back((cell.is_wrong ? "*" : " ") + cell.actual);
  }
  const std::vector<std::string> left = grid(wanted_title, wanted, column_count(extents));
  const std::vector<std::string> right = grid(actual_title, actual, column_count(extents));
  const size_t width = std::ranges::max(left, {}, &std::string::size).size();
  std::string drawing;
  for (size_t i = 0; i < left.size(); ++i) {
    drawing += fmt::format("{:{}} | {}", left[i], width, right[i]);
    drawing.erase(drawing.find_last_not_of(' ') + 1);
    drawing += '\n';
  }
  return drawing;
}

}  // namespace shardproof::sim
