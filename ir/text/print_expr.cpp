#include "ir/text/print_expr.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardproof::text {
namespace {

std::string tuple_text(const std::vector<std::string>& items) {
  return items.size() == 1 ? items[0] : fmt::format("({})", fmt::join(items, ", "));
}

bool is_negation(const ExprNode& node) {
  if (node.kind != ExprKind::kSub) return false;
  const ExprNode& left = *node.operands[0];
  return left.kind == ExprKind::kConstant && left.number == 0 && left.name.empty();
}

}  // namespace

std::string ExprPrinter::expr(const Expr& expr) const { return phrase(*expr).text; }

std::string ExprPrinter::conjunction(const std::vector<Expr>& conditions) const {
  return expr(conditions.size() == 1 ? conditions[0] : Expr::apply(ExprKind::kAnd, conditions));
}

std::string ExprPrinter::list(std::span<const Expr> items) const {
  std::vector<std::string> texts;
  for (const Expr& item : items) texts.push_back(expr(item));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string ExprPrinter::at_least(Precedence needed, const Expr& expr) const {
  Phrase inner = phrase(*expr);
  return inner.precedence >= needed ? std::move(inner.text) : "(" + inner.text + ")";
}

ExprPrinter::Phrase ExprPrinter::phrase(const ExprNode& node) const {
  const auto rest = [&] { return list(std::span(node.operands).subspan(1)); };
  const auto member_of = [&](const std::string& set) {
    return Phrase{expr(node.operands[0]) + " in " + set, Precedence::kComparison};
  };
  switch (node.kind) {
    case ExprKind::kConstant:
      return constant(node);
    case ExprKind::kSize:
      return {module_.sizes.at(node.number).name};
    case ExprKind::kValue:
      return {value_name_(node)};
    case ExprKind::kRank:
      return {"rank"};
    case ExprKind::kLookup:
      return {fmt::format("{}[{}]", rest(), expr(node.operands[0]))};
    case ExprKind::kInList:
      return member_of(rest());
    case ExprKind::kInMesh:
      return member_of(module_.meshes.at(node.axes.mesh).name());
    case ExprKind::kNot:
      return {"not " + at_least(Precedence::kNot, node.operands[0]), Precedence::kNot};
    default:
      break;
  }
  if (is_negation(node)) {
    return {"-" + at_least(Precedence::kAtom, node.operands[1]), Precedence::kSign};
  }
  const bool is_infix = find_entry(kInfixOperators, &InfixOperator::kind, node.kind) != nullptr;
  return is_infix ? infix(node) : Phrase{call(node)};
}

ExprPrinter::Phrase ExprPrinter::constant(const ExprNode& node) const {
  // A pass may have moved the expression to a module without the param.
  if (!node.name.empty()) {
    const auto param = std::ranges::find(module_.params, node.name, &Param::name);
    if (param != module_.params.end() && param->value == node.number) return {node.name};
  }
  return {std::to_string(node.number), node.number < 0 ? Precedence::kSign : Precedence::kAtom};
}

ExprPrinter::Phrase ExprPrinter::infix(const ExprNode& node) const {
  const InfixOperator& infix = *find_entry(kInfixOperators, &InfixOperator::kind, node.kind);
  std::string text = at_least(infix.precedence, node.operands[0]);
  for (const Expr& operand : std::span(node.operands).subspan(1)) {
    text += fmt::format(" {} {}", infix.spelling, at_least(tighter(infix.precedence), operand));
  }
  return {std::move(text), infix.precedence};
}

std::string ExprPrinter::call(const ExprNode& node) const {
  if (node.kind == ExprKind::kRankAt && node.operands.empty()) return "rank";
  std::vector<std::string> arguments;
  if (node.kind == ExprKind::kDim) arguments.push_back(value_name_(node));
  if (node.kind == ExprKind::kCoord || node.kind == ExprKind::kExtent) {
    arguments.push_back(axes(node.axes));
  }
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const bool has_keyword = node.kind == ExprKind::kRankAt;
    arguments.push_back((has_keyword ? axis(node.axes.mesh, node.axes.axes[i]) + "=" : "") +
                        expr(node.operands[i]));
  }
  return fmt::format("{}({})",
                     find_entry(kIntegerFunctions, &IntegerFunction::kind, node.kind)->name,
                     fmt::join(arguments, ", "));
}

std::string ExprPrinter::axis(size_t mesh, size_t axis) const {
  const Mesh& owner = module_.meshes.at(mesh);
  const std::string& name = owner.axes().at(axis).name;
  const bool is_shared = std::ranges::any_of(
      module_.meshes, [&](const Mesh& other) { return &other != &owner && other.find_axis(name); });
  // The mesh of a shared weight lends its axes no bare name.
  return is_shared || module_.shared_meshes.contains(mesh) ? owner.name() + "." + name : name;
}

std::string ExprPrinter::axes(const MeshAxes& axes) const {
  std::vector<std::string> names;
  for (const size_t index : axes.axes) names.push_back(axis(axes.mesh, index));
  return tuple_text(names);
}

std::string ExprPrinter::dimension(const Dimension& dim, const Mesh& mesh) const {
  // `N + 1@x` would parse, but it misleads.
  std::string extent =
      at_least(dim.axes.empty() ? Precedence::kSum : Precedence::kProduct, dim.extent);
  for (size_t at = extent.find(" * "); at != std::string::npos; at = extent.find(" * ", at)) {
    extent.replace(at, 3, "*");
  }
  if (dim.axes.empty()) return extent;
  std::vector<std::string> names;
  for (const size_t index : dim.axes) names.push_back(mesh.axes().at(index).name);
  const std::string over = tuple_text(names);
  if (dim.pattern == Pattern::kContiguous) return fmt::format("{}@{}", extent, over);
  if (dim.pattern == Pattern::kZigzag) return fmt::format("{}@zigzag({})", extent, over);
  return fmt::format("{}@strided({}, {})", extent, over, dim.blocks);
}

std::string ExprPrinter::type(const TensorType& type) const {
  const Mesh& mesh = module_.meshes.at(type.mesh);
  std::vector<std::string> dims;
  for (const Dimension& dim : type.dims) dims.push_back(dimension(dim, mesh));
  std::string text = fmt::format("{}[{}]", name_of(type.dtype), fmt::join(dims, ", "));
  std::vector<std::string> partials;
  for (const Partial& partial : type.partials) {
    partials.push_back(
        fmt::format("{}: {}", name_of(partial.op), mesh.axes().at(partial.axis).name));
  }
  if (!partials.empty()) text += fmt::format(" partial({})", fmt::join(partials, ", "));
  if (type.split != SplitRule::kChunk) text += fmt::format(" split({})", name_of(type.split));
  if (type.mesh != 0) text += " on " + mesh.name();
  return text;
}

}  // namespace shardproof::text
