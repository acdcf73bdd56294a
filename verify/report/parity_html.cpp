// The page of `parity --report`: the verdict, and then a section for each result.
#include <fmt/format.h>

#include "verify/report/html_parts.h"

namespace shardproof::report {
namespace {

using html::Node;

// A verdict has a sign and a word as well as a colour.
struct Look {
  std::string tone;
  std::string sign;
};

Look look_of(Standing standing) {
  if (standing == Standing::kHolds) return {"good", "✓"};
  return standing == Standing::kUndecided ? Look{"open", "?"} : Look{"bad", "✗"};
}

// What the table of contents and a section's heading both say.
struct Entry {
  Standing standing = Standing::kBadInput;
  std::string verdict;
  std::string title;
  std::string place;
  std::string sentence;
};

Entry entry_of(const std::string& path, const ParityResult& result) {
  const std::string place = fmt::format("{}:{}", path, result.location.line);
  // The heading shows the rest of the headline.
  const std::string line = headline(path, result);
  const std::string lead = fmt::format("{} {}: ", place, result.title());
  const size_t at = line.find(lead);
  return {result.standing(), std::string(name_of(result.verdict.outcome)), result.title(), place,
          at == std::string::npos ? line : line.substr(at + lead.size())};
}

Entry entry_of_errors(const ParityFile& file) {
  return {Standing::kBadInput, "bad input", file.path, "", file.errors.front().diagnostic.message};
}

void add_badge(Node parent, const Entry& entry) {
  const Look look = look_of(entry.standing);
  parent.add_text("span", look.sign + " " + entry.verdict, "badge " + look.tone);
}

std::string overall_verdict(const std::vector<ParityFile>& files) {
  const Standing worst = worst_standing(files);
  if (worst == Standing::kBadInput) return "Bad input";
  if (worst == Standing::kUndecided) return "Unknown";
  bool has_mismatch = false;
  for (const ParityFile& file : files) {
    for (const ParityResult& result : file.claims) {
      has_mismatch |=
          result.standing() == worst && result.verdict.outcome == parity::Outcome::kMismatch;
    }
  }
  if (worst == Standing::kFails) return has_mismatch ? "Mismatch" : "Unexpected match";
  return has_mismatch ? "As expected" : "Match";
}

void add_banner(Node body, const std::vector<ParityFile>& files) {
  const Look look = look_of(worst_standing(files));
  const Node banner = body.add("header", look.tone);
  banner.add_text("h1", look.sign + " " + overall_verdict(files));
  const std::string text = summary(files);
  const size_t end = text.find('\n');
  banner.add_text("p", "Sharded training against its baseline: " + text.substr(0, end) + "." +
                           text.substr(end));
}

void add_contents(Node nav, const std::vector<Entry>& entries) {
  const Node table = nav.add("div", "scroll").add("table");
  const Node head = table.add("thead").add("tr");
  for (const char* title : {"Verdict", "Model", "Finding"})
    head.add_text("th", title).set("scope", "col");
  const Node body = table.add("tbody");
  for (size_t i = 0; i < entries.size(); ++i) {
    const Node row = body.add("tr");
    add_badge(row.add("td"), entries[i]);
    const Node model = row.add("td");
    model.add_text("a", entries[i].title).set("href", fmt::format("#result-{}", i + 1));
    model.add_text("div", entries[i].place, "aside");
    row.add_text("td", entries[i].sentence);
  }
}

// `entries` gains the section's.
Node add_section(Node main, std::vector<Entry>& entries, const Entry& entry) {
  entries.push_back(entry);
  const Node section = main.add("section").set("id", fmt::format("result-{}", entries.size()));
  const Node heading = section.add("div", "heading");
  heading.add_text("h2", entry.title);
  add_badge(heading, entry);
  heading.add_text("span", entry.place, "aside");
  return section;
}

void add_placement(Node section, const ParityResult& result) {
  section.add_text("h3", result.meshes.size() == 1 ? "Mesh" : "Meshes");
  const Node meshes = section.add("div", "meshes");
  for (const Mesh& mesh : result.meshes) html::add_mesh(meshes, mesh);
  if (result.tensors.empty()) return;
  section.add_text("h3", "Layouts");
  section.add_text("p",
                   "Each part shows the ranks that hold it, in the colour of the first; \"4 +3\" "
                   "is rank 4 and 3 more. The "
                   "numbers along the edges are global indices.",
                   "aside");
  html::add_layouts(section, result);
}

void add_replayed_choices(Node section, const ParityResult& result) {
  constexpr int64_t kMostSteps = 10;
  std::vector<std::string> by_step;
  for (size_t step = 0; step < result.verdict.steps.size(); ++step) {
    if (const int64_t count = result.verdict.steps[step].replayed_choices; count > 0)
      by_step.push_back(fmt::format("{} at step {}", count, step));
  }
  section.add_text(
      "p",
      fmt::format(
          "Near-ties in top_k that took the baseline's choice: {} ({}). Rounding alone "
          "would have made the sharded run choose otherwise there.",
          result.replayed_choices(),
          html::listed(std::ssize(by_step), kMostSteps, [&](int64_t i) { return by_step[i]; })),
      "note open replayed");
}

void add_result(Node section, const ParityResult& result) {
  const parity::Verdict& verdict = result.verdict;
  if (result.backend) {
    section.add_text("p", "Ran in the simulator, and as " + result.backend->description + ".",
                     "aside");
  }
  if (!result.explanation.empty()) section.add_text("pre", result.explanation);
  if (!verdict.lost_in_rounding.empty()) {
    section.add_text("p",
                     fmt::format("Mostly rounding, so barely checked: {}.",
                                 fmt::join(verdict.lost_in_rounding, ", ")),
                     "note open");
  }
  if (!verdict.not_paired.empty()) {
    section.add_text("p",
                     fmt::format("Not compared, as the two sides annotate them unequally often or "
                                 "with other shapes: {}.",
                                 fmt::join(verdict.not_paired, ", ")),
                     "note open");
  }
  if (result.replayed_choices() > 0) add_replayed_choices(section, result);
  if (verdict.steps.empty()) {
    section.add_text("p", "No step was completed, so there are no curves.", "aside");
  } else {
    html::add_curves(section, result);
  }
  if (!verdict.tensors.empty()) {
    section.add_text("h3", "Tensors");
    html::add_tensor_table(section, result);
  }
  html::add_records(section, verdict);
  if (!result.schedule.empty()) {
    section.add_text("h3", "Pipeline schedule");
    html::add_schedule(section, result);
  }
  add_placement(section, result);
  section.add_text("h3", "Repeat this run");
  section.add_text("pre", result.command, "command");
}

void fill(Node body, const std::vector<ParityFile>& files) {
  add_banner(body, files);
  size_t sections = 0;
  for (const ParityFile& file : files)
    sections += file.claims.size() + (file.errors.empty() ? 0 : 1);
  const std::optional<Node> nav = sections > 1 ? std::optional(body.add("nav")) : std::nullopt;
  const Node main = body.add("main");
  std::vector<Entry> entries;
  for (const ParityFile& file : files) {
    if (!file.errors.empty()) {
      const Node section = add_section(main, entries, entry_of_errors(file));
      for (const FileError& error : file.errors) section.add_text("pre", error.rendered);
    }
    for (const ParityResult& result : file.claims) {
      const Node section = add_section(main, entries, entry_of(file.path, result));
      section.add_text("p", entries.back().sentence, "finding");
      add_result(section, result);
    }
  }
  if (nav) add_contents(*nav, entries);
  body.add_text("footer", "Written by shardproof parity.", "aside");
}

}  // namespace

std::string to_html(const std::vector<ParityFile>& files) {
  pugi::xml_document document;
  const Node title =
      Node(document).add_text("title", overall_verdict(files) + " · shardproof parity");
  const Node body = Node(document).add("body");
  fill(body, files);
  // Written out, since XML has neither void elements nor unescaped text.
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>{}</style>
</head>
{}
</html>
)",
                     title.markup(), html::style_sheet(), body.markup());
}

}  // namespace shardproof::report
