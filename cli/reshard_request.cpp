#include "cli/reshard_request.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/text/syntax.h"

namespace shardproof::cli {
namespace {

namespace syntax = text::syntax;

void add_names(const syntax::Node& node, std::vector<std::string_view>& names) {
  if (node.kind == syntax::NodeKind::kName && std::ranges::find(names, node.text) == names.end()) {
    names.push_back(node.text);
  }
  if (node.kind == syntax::NodeKind::kCall && node.text == "extent") return;
  for (const syntax::Node& child : node.children) add_names(child, names);
}

std::string size_declaration(const SourceFile& source) {
  text::ErrorList errors;
  const syntax::File file = syntax::parse_file(source.text, errors);
  errors.throw_if_any();
  const syntax::Function& func = file.functions.back();
  if (file.functions.size() != 1 || func.arguments.size() != 1 || func.results.size() != 1 ||
      func.where) {
    throw InputError("--from and --to each take one type");
  }
  std::vector<std::string_view> names;
  for (const syntax::Type* type : {&func.arguments[0].type, func.results.data()}) {
    for (const syntax::Dimension& dim : type->dims) add_names(dim.extent, names);
  }
  return names.empty() ? "" : fmt::format("size {} = 1", fmt::join(names, " = 1, "));
}

}  // namespace

ReshardRequest::ReshardRequest(const std::vector<std::string>& meshes,
                               const std::vector<std::string>& assumptions, const std::string& from,
                               const std::string& to) {
  for (const std::string& mesh : meshes) {
    if (mesh.find('[') == std::string::npos) {
      lines_.push_back({"--mesh",
                        lines_.empty() ? "mesh m = [" : fmt::format("mesh m{} = [", lines_.size()),
                        mesh, "]"});
    } else {
      lines_.push_back({"--mesh", mesh.starts_with("mesh ") ? "" : "mesh ", mesh});
    }
  }
  sizes_line_ = lines_.size();
  lines_.emplace_back();
  for (const std::string& assumption : assumptions) {
    lines_.push_back({"--assume", "assume ", assumption});
  }
  lines_.push_back({"--from", "func reshard(argument_: ", from, ") -> ("});
  lines_.push_back({"--to", "", to, ") { return reshard(argument_) }"});
  for (const Line& line : lines_) {
    if (line.text.find_first_of("\n#") != std::string::npos) {
      throw InputError(line.flag + " takes one line, with no comment");
    }
  }
}

SourceFile ReshardRequest::source() const {
  SourceFile file;
  for (const Line& line : lines_) file.text += line.before + line.text + line.after + "\n";
  return file;
}

Module ReshardRequest::parse(const Overrides& overrides) {
  lines_[sizes_line_].before = size_declaration(source());
  Module module = parse_module(source(), overrides);
  Function& func = module.functions[0];
  func.values[func.body.arguments[0]].name = "a";
  return module;
}

std::string ReshardRequest::render(const Diagnostic& diagnostic) const {
  const Line& line = lines_[std::clamp<size_t>(diagnostic.location.line, 1, lines_.size()) - 1];
  if (diagnostic.location.line == 0 || line.flag.empty()) {
    return fmt::format("shardproof: error: {}\n", diagnostic.message);
  }
  const int column = std::clamp(diagnostic.location.column - static_cast<int>(line.before.size()),
                                1, static_cast<int>(line.text.size()) + 1);
  return shardproof::render({line.flag, line.text}, {{1, column}, diagnostic.message});
}

}  // namespace shardproof::cli
