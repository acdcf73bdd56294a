#include "ir/text/logical_axes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ir/layout.h"
#include "ir/text/constants.h"
#include "ir/text/print.h"

namespace shardproof::text {
namespace {

std::vector<AxisRule> rules_of(const std::vector<syntax::Rule>& written) {
  std::vector<AxisRule> rules;
  for (const syntax::Rule& rule : written) {
    rules.push_back({std::string(rule.name.text)});
    for (const syntax::Name& axis : rule.axes) rules.back().axes.emplace_back(axis.text);
  }
  return rules;
}

// A rule has no mesh of its own, so it is checked against the one where it applies.
std::vector<size_t> axes_in(const Mesh& mesh, const AxisRule& rule, Location use) {
  std::vector<size_t> axes;
  for (const std::string& name : rule.axes) {
    const std::optional<size_t> axis = mesh.find_axis(name);
    if (!axis) {
      fail(use, "the rule for {} names {}, but mesh {} has no such axis", quoted(rule.name),
           quoted(name), quoted(mesh.name()));
    }
    if (std::ranges::find(axes, *axis) != axes.end()) {
      fail(use, "the rule for {} names {} twice", quoted(rule.name), quoted(name));
    }
    axes.push_back(*axis);
  }
  return axes;
}

std::set<std::string_view> used_axes(const TensorType& type, const Mesh& mesh) {
  std::set<std::string_view> used;
  for (const Dimension& dim : type.dims) {
    for (const size_t axis : dim.axes) used.insert(mesh.axes()[axis].name);
  }
  for (const Partial& partial : type.partials) used.insert(mesh.axes()[partial.axis].name);
  return used;
}

Expr with_size_values(const Expr& expr, const Module& module) {
  if (expr->kind == ExprKind::kSize) return Expr::constant(module.sizes[expr->number].value);
  ExprNode node = *expr;
  for (Expr& operand : node.operands) operand = with_size_values(operand, module);
  return Expr(std::move(node));
}

bool has_free_size(const Expr& expr, const Module& module) {
  bool found = false;
  for_each_node(expr, [&](const ExprNode& node) {
    found |= node.kind == ExprKind::kSize && !module.sizes[node.number].fixed;
  });
  return found;
}

// "fsdp=64, tp=4"
std::string axes_text(const std::vector<size_t>& axes, const Mesh& mesh) {
  std::vector<std::string> parts;
  for (const size_t axis : axes) {
    parts.push_back(fmt::format("{}={}", mesh.axes()[axis].name, mesh.extent(axis)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

LogicalAxes::LogicalAxes(const std::vector<syntax::Rule>& written, const AxisConfig& config)
    : rules_(config.rules ? *config.rules : rules_of(written)) {
  for (const syntax::Rule& rule : written) rules_by_name_.try_emplace(std::string(rule.name.text));
  for (size_t i = 0; i < rules_.size(); ++i) rules_by_name_[rules_[i].name].push_back(i);
}

std::vector<std::string_view> LogicalAxes::names() const {
  std::vector<std::string_view> all;
  for (const auto& [name, rules] : rules_by_name_) all.emplace_back(name);
  return all;
}

// In the order of the rules, which outranks that of the dims.
std::vector<std::pair<size_t, const LogicalDim*>> LogicalAxes::rules_for(
    const std::vector<LogicalDim>& dims) const {
  std::vector<std::pair<size_t, const LogicalDim*>> found;
  std::set<std::string_view> seen;
  for (const LogicalDim& dim : dims) {
    if (!seen.insert(dim.name.text).second) {
      fail(dim.name.location, "logical axis {} is used twice in this type", quoted(dim.name.text));
    }
    for (const size_t rule : rules_by_name_.find(dim.name.text)->second) {
      found.emplace_back(rule, &dim);
    }
  }
  std::ranges::sort(found);
  return found;
}

void LogicalAxes::place(const std::vector<LogicalDim>& dims, const Module& module,
                        TensorType& type) const {
  if (dims.empty()) return;
  const Mesh& mesh = module.meshes[type.mesh];
  std::set<std::string_view> used = used_axes(type, mesh);
  const auto is_used = [&](const std::string& axis) { return used.contains(axis); };
  // An empty rule settles its dim too.
  std::set<size_t> settled;
  for (const auto& [index, dim] : rules_for(dims)) {
    const AxisRule& rule = rules_[index];
    if (std::ranges::any_of(rule.axes, is_used) || !settled.insert(dim->index).second) continue;
    type.dims[dim->index].axes = axes_in(mesh, rule, dim->name.location);
    used.insert(rule.axes.begin(), rule.axes.end());
  }
  for (const LogicalDim& logical : dims) {
    Dimension& dim = type.dims[logical.index];
    // A pattern needs axes.
    if (dim.axes.empty()) dim = {.extent = dim.extent};
    require_even(dim, logical.name, module, mesh);
  }
}

void LogicalAxes::require_even(const Dimension& dim, syntax::Name name, const Module& module,
                               const Mesh& mesh) const {
  const int64_t ranks = mesh.extent(dim.axes);
  if (ranks == 1) return;
  const bool is_zigzag = dim.pattern == Pattern::kZigzag;
  const int64_t pieces = is_zigzag ? required_divisor(dim, mesh) : ranks;
  const Location location = dim.extent->location;
  const Expr block =
      dim.blocks == 1
          ? dim.extent
          : Expr::apply(ExprKind::kDiv, {dim.extent, Expr::constant(dim.blocks)}, location);
  const std::optional<int64_t> value = constant_value(with_size_values(block, module));
  if (value && *value % pieces != 0) {
    fail(name.location, "{} does not divide evenly: {}{} over {} ranks ({}){}", quoted(name.text),
         dim.blocks == 1 ? "" : "a block of ", *value, ranks, axes_text(dim.axes, mesh),
         is_zigzag ? ", with two chunks each" : "");
  }
  if (!has_free_size(block, module)) return;
  // Otherwise a proof could end in a counterexample that `run` refuses to repeat.
  const Expr remainder = Expr::apply(ExprKind::kMod, {block, Expr::constant(pieces)}, location);
  const Expr is_even = Expr::apply(ExprKind::kEqual, {remainder, Expr::constant(0)}, location);
  assumptions_.try_emplace(to_text(module, is_even), is_even);
}

std::vector<size_t> LogicalAxes::first_axes(syntax::Name name, const Mesh& mesh) const {
  const std::vector<size_t>& rules = rules_by_name_.find(name.text)->second;
  if (rules.empty() || rules_[rules[0]].axes.empty()) {
    fail(name.location, "{} is unsharded, so it names no mesh axis; give it one of extent 1",
         quoted(name.text));
  }
  return axes_in(mesh, rules_[rules[0]], name.location);
}

std::vector<Expr> LogicalAxes::assumptions() const {
  std::vector<Expr> all;
  for (const auto& [spelling, assumption] : assumptions_) all.push_back(assumption);
  return all;
}

}  // namespace shardproof::text
