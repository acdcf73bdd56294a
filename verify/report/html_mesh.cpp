// A mesh as a grid of ranks: its last axis runs across, and the others down.
#include <fmt/format.h>

#include "verify/report/html_parts.h"

namespace shardproof::report::html {
namespace {

// Of rows, and of columns.
constexpr int64_t kMostLines = 16;
// What is left of them where there are more.
constexpr int64_t kElidedLines = 6;

std::vector<int64_t> lines_of(int64_t count) {
  return elided_indices(count, count > kMostLines ? kElidedLines : kMostLines);
}

std::string row_name(const Mesh& mesh, int64_t position) {
  std::vector<std::string> words;
  for (size_t axis = 0; axis + 1 < mesh.axes().size(); ++axis) {
    words.push_back(
        fmt::format("{} {}", mesh.axes()[axis].name, mesh.coordinate(position, axis).number()));
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

void add_row(Node body, const Mesh& mesh, int64_t row, int64_t width) {
  const Node line = body.add("tr");
  if (mesh.axes().size() > 1)
    line.add_text("th", row == kElided ? "⋮" : row_name(mesh, row * width)).set("scope", "row");
  for (const int64_t column : lines_of(width)) {
    if (row == kElided || column == kElided) {
      line.add_text("td", row == kElided ? "⋮" : "…");
    } else {
      const int64_t position = row * width + column;
      coloured(line.add_text("td", std::to_string(mesh.ranks()[position]), "rank"), position);
    }
  }
}

}  // namespace

void add_mesh(Node parent, const Mesh& mesh) {
  std::vector<std::string> axes;
  for (const MeshAxis& axis : mesh.axes())
    axes.push_back(fmt::format("{}={}", axis.name, axis.extent));
  const Node figure = parent.add("figure");
  const Node caption = figure.add("figcaption");
  caption.add_text("code", fmt::format("{} = [{}]", mesh.name(), fmt::join(axes, ", ")));
  caption.add_text("span", " " + counted(mesh.size(), "rank"), "aside");

  const MeshAxis across = mesh.axes().empty() ? MeshAxis() : mesh.axes().back();
  const Node table = figure.add("div", "scroll").add("table", "mesh");
  const Node head = table.add("thead").add("tr");
  if (mesh.axes().size() > 1) head.add("td");
  for (const int64_t column : lines_of(across.extent)) {
    head.add_text("th", column == kElided ? "…" : fmt::format("{} {}", across.name, column))
        .set("scope", "col");
  }
  const Node body = table.add("tbody");
  for (const int64_t row : lines_of(mesh.size() / across.extent))
    add_row(body, mesh, row, across.extent);
}

Node coloured(Node node, int64_t position) {
  // Near the golden angle, so that neighbours along any axis are unlikely to look alike.
  constexpr int64_t kTurn = 137;
  constexpr int64_t kBlue = 210;
  return node.set("style", fmt::format("--hue:{}", (kBlue + position * kTurn) % 360));
}

}  // namespace shardproof::report::html
