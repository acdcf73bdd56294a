#include "tests/properties/mutate.h"

#include <algorithm>
#include <map>

#include "ir/ops/op_def.h"

namespace shardproof::testing {
namespace {

struct Site {
  Region* region;
  size_t index;
  bool in_batch;
};

void collect(Region& region, bool in_batch, std::vector<Site>& sites) {
  for (size_t i = 0; i < region.ops.size(); ++i) {
    sites.push_back({&region, i, in_batch});
    Op& op = region.ops[i];
    for (Region& inner : op.regions) collect(inner, in_batch || op.kind == OpKind::kBatch, sites);
  }
}

// Returns whether that changed it.
template <class T>
bool replace(T& value, const T& other) {
  const bool differs = value != other;
  value = other;
  return differs;
}

class Mutator {
 public:
  Mutator(const Module& module, Function& plan, std::mt19937_64& random)
      : module_(module), plan_(plan), random_(random) {}

  bool apply() {
    std::vector<Site> sites;
    collect(plan_.body, false, sites);
    if (sites.empty()) return false;
    const Site site = any(sites);
    Op& original = site.region->ops[site.index];
    std::vector<Op> replacement = edited(original, site.in_batch);
    if (replacement.empty()) return false;
    if (is_called_by_name(original.kind) && below(3) == 0) {
      original = sometimes(std::move(replacement), original);
    } else {
      const auto place =
          site.region->ops.erase(site.region->ops.begin() + static_cast<ptrdiff_t>(site.index));
      site.region->ops.insert(place, replacement.begin(), replacement.end());
    }
    return true;
  }

 private:
  size_t below(size_t count) { return random_() % count; }

  template <class T>
  T any(const std::vector<T>& options) {
    return options[below(options.size())];
  }

  // Ops that define the same results.
  std::vector<Op> edited(Op op, bool in_batch) {
    const bool makes_tensor = is_called_by_name(op.kind) && !op.results.empty();
    switch (below(8)) {
      case 0:
        return is_called_by_name(op.kind) ? dropped(op) : std::vector<Op>();
      case 1:
        return makes_tensor && op.operands.size() == 1 ? followed_by(op, op) : std::vector<Op>();
      case 2:
        return makes_tensor && !in_batch ? followed_by_stray_op(op) : std::vector<Op>();
      case 3:
        return rearrange(op) ? std::vector{op} : std::vector<Op>();
      default:
        if (op.attributes.empty()) return {};
        Attribute& attribute = op.attributes[below(op.attributes.size())].value;
        const bool changed = std::visit([&](auto& value) { return change(value); }, attribute);
        return changed ? std::vector{op} : std::vector<Op>();
    }
  }

  // An `if` that does nothing but pass on the operand.
  std::vector<Op> dropped(const Op& op) const {
    if (op.operands.empty() || plan_.values[op.operands[0]].kind != ValueKind::kTensor) return {};
    const Region passes{.yields = op.results.empty() ? std::vector<ValueId>()
                                                     : std::vector{op.operands[0]}};
    const Expr always = Expr::apply(ExprKind::kEqual, {Expr::constant(0), Expr::constant(0)});
    return {{OpKind::kIf, op.location, {}, op.results, {{"condition", always}}, {passes, passes}}};
  }

  std::vector<Op> followed_by(Op first, Op second) {
    second.location = first.location;
    second.results = first.results;
    first.results = {plan_.add_value(ValueKind::kTensor)};
    second.operands.resize(std::max<size_t>(second.operands.size(), 1));
    second.operands[0] = first.results[0];
    return {first, second};
  }

  std::vector<Op> followed_by_stray_op(const Op& op) {
    const MeshAxes axis = any_axis();
    switch (below(4)) {
      case 0:
        return followed_by(
            op, {.kind = OpKind::kAllReduce,
                 .attributes = {{"op", static_cast<ReduceOp>(below(5))}, {"over", axis}}});
      case 1:
        return followed_by(op, {.kind = OpKind::kShift,
                                .attributes = {{"shift", Expr::constant(1)}, {"over", axis}}});
      case 2: {
        std::vector<Op> ops = followed_by(
            op, {.kind = OpKind::kCast, .attributes = {{"dtype", static_cast<DType>(below(6))}}});
        const std::vector<Op> back = followed_by(
            ops[1],
            {.kind = OpKind::kCast, .attributes = {{"dtype", plan_.argument_types[0].dtype}}});
        return {ops[0], back[0], back[1]};
      }
      default: {
        const ValueId number = plan_.add_value(ValueKind::kInteger);
        std::vector<Op> ops = followed_by(op, {.kind = any(kArithmetic), .operands = {0, number}});
        ops.insert(ops.begin(), {OpKind::kLet,
                                 op.location,
                                 {},
                                 {number},
                                 {{"value", Expr::constant(static_cast<int64_t>(below(3)))}}});
        return ops;
      }
    }
  }

  bool rearrange(Op& op) {
    if (op.kind == OpKind::kConcat && op.operands.size() > 1) {
      std::swap(op.operands[0], op.operands[1 + below(op.operands.size() - 1)]);
      return true;
    }
    if (std::ranges::find(kArithmetic, op.kind) != kArithmetic.end()) {
      return replace(op.kind, any(kArithmetic));
    }
    const std::map<std::string_view, std::string_view> twins{{"before", "after"},
                                                             {"after", "before"},
                                                             {"split_dim", "concat_dim"},
                                                             {"concat_dim", "split_dim"}};
    bool changed = false;
    for (NamedAttribute& attribute : op.attributes) {
      if (const auto twin = twins.find(attribute.name); twin != twins.end()) {
        attribute.name = twin->second;
        changed = true;
      }
    }
    return changed;
  }

  Op sometimes(std::vector<Op> mutated, Op original) {
    Expr condition = Expr::apply(ExprKind::kEqual, {Expr::apply(ExprKind::kRank, {}),
                                                    Expr::constant(any(ranks_of(module_, plan_)))});
    if (const std::vector<size_t> sizes = sizes_of(module_, plan_);
        !sizes.empty() && below(2) == 0) {
      const size_t index = any(sizes);
      const Expr size({.kind = ExprKind::kSize,
                       .number = static_cast<int64_t>(index),
                       .name = module_.sizes[index].name});
      condition = Expr::apply(below(2) == 0 ? ExprKind::kGreater : ExprKind::kEqual,
                              {size, Expr::constant(static_cast<int64_t>(1 + below(8)))});
    }
    Op choice{OpKind::kIf, original.location, {}, original.results, {{"condition", condition}}};
    for (std::vector<Op> ops : {std::move(mutated), {std::move(original)}}) {
      for (ValueId& result : ops.back().results) result = plan_.add_value(ValueKind::kTensor);
      choice.regions.push_back({.ops = ops, .yields = ops.back().results});
    }
    return choice;
  }

  MeshAxes any_axis() {
    const size_t mesh = any(meshes_of(module_, plan_));
    return {mesh, {below(module_.meshes[mesh].axes().size())}};
  }

  bool change(Expr& expr) {
    ExprNode node = *expr;
    const std::map<ExprKind, ExprKind> slips{
        {ExprKind::kAdd, ExprKind::kSub},          {ExprKind::kSub, ExprKind::kAdd},
        {ExprKind::kMin, ExprKind::kMax},          {ExprKind::kMax, ExprKind::kMin},
        {ExprKind::kCeilDiv, ExprKind::kDiv},      {ExprKind::kDiv, ExprKind::kCeilDiv},
        {ExprKind::kMod, ExprKind::kDiv},          {ExprKind::kEqual, ExprKind::kGreaterEqual},
        {ExprKind::kLess, ExprKind::kLessEqual},   {ExprKind::kGreater, ExprKind::kGreaterEqual},
        {ExprKind::kNotEqual, ExprKind::kGreater}, {ExprKind::kAnd, ExprKind::kOr}};
    const size_t way = below(6);
    if (way < 3 && !node.operands.empty()) {
      if (!change(node.operands[below(node.operands.size())])) return false;
    } else if (way == 3 && slips.contains(node.kind)) {
      node.kind = slips.at(node.kind);
    } else if (way == 4 && (node.kind == ExprKind::kMin || node.kind == ExprKind::kMax)) {
      node = *any(node.operands);
    } else if (way < 4 && node.kind == ExprKind::kCoord) {
      if (!change(node.axes) || node.axes.axes.size() != 1) return false;
    } else if (is_condition(node.kind)) {
      node = *Expr::apply(ExprKind::kNot, {expr}, node.location);
    } else {
      node = *Expr::apply(below(2) == 0 ? ExprKind::kAdd : ExprKind::kSub,
                          {expr, Expr::constant(1)}, node.location);
    }
    expr = Expr(node);
    return true;
  }

  bool change(std::vector<Expr>& list) {
    if (list.empty()) return false;
    if (list.size() == 1 || below(2) == 0) return change(list[below(list.size())]);
    std::swap(list[0], list[1 + below(list.size() - 1)]);
    return true;
  }

  bool change(Number& number) {
    number =
        number.infinity != 0 ? Number{.infinity = -number.infinity} : Number{number.finite + 1};
    return true;
  }

  bool change(DType& dtype) { return replace(dtype, static_cast<DType>(below(6))); }
  bool change(ReduceOp& op) { return replace(op, static_cast<ReduceOp>(below(5))); }
  // Types and names stay.
  static bool change(const auto& /*other*/) { return false; }

  bool change(MeshAxes& group) {
    if (group.axes.size() > 1 && below(2) == 0) {
      std::ranges::reverse(group.axes);
      return true;
    }
    return replace(group, any_axis());
  }

  inline static const std::vector<OpKind> kArithmetic{
      OpKind::kAdd, OpKind::kSub, OpKind::kMul, OpKind::kDiv, OpKind::kMaximum, OpKind::kMinimum};

  const Module& module_;
  Function& plan_;
  std::mt19937_64& random_;
};

}  // namespace

bool mutate(const Module& module, Function& plan, std::mt19937_64& random) {
  return Mutator(module, plan, random).apply();
}

}  // namespace shardproof::testing
