#include "ir/text/lower_type.h"

#include "ir/layout.h"
#include "ir/text/constants.h"

namespace shardproof::text {
namespace {

using syntax::Node;
using syntax::NodeKind;

SplitRule lower_split_rule(syntax::Name name) {
  if (const std::optional<SplitRule> rule = split_rule_named(name.text)) return *rule;
  fail(name.location, "unknown split rule {}; the rules are chunk, flat, padded and balanced",
       quoted(name.text));
}

class TypeLowering {
 public:
  TypeLowering(const syntax::Type& written, const Globals& globals, BodyValues* body)
      : written_(written), globals_(globals), exprs_(globals, Place::kSizes, body) {}

  TensorType lower() {
    type_.location = written_.dtype.location;
    type_.dtype = globals_.dtype(written_.dtype);
    type_.mesh =
        written_.mesh ? globals_.mesh(*written_.mesh) : globals_.default_mesh(type_.location);
    is_used_.resize(mesh().axes().size());
    for (const syntax::Dimension& dim : written_.dims) type_.dims.push_back(dimension(dim));
    for (const syntax::Partial& partial : written_.partials) {
      const ReduceOp op = lower_reduce_op(partial.op);
      if (op == ReduceOp::kAvg && !is_float(type_.dtype)) {
        fail(partial.op.location, "avg needs floats, not {}", name_of(type_.dtype));
      }
      type_.partials.push_back({op, use_axis(partial.axis)});
    }
    globals_.rules().place(logical_dims_, globals_.module(), type_);
    if (written_.split) type_.split = lower_split_rule(*written_.split);
    return std::move(type_);
  }

 private:
  const Mesh& mesh() const { return globals_.module().meshes[type_.mesh]; }

  size_t use_axis(const Node& node) {
    const size_t axis = globals_.axis_of(type_.mesh, node);
    if (is_used_[axis]) {
      fail(node.location, "axis {} is used twice in this type", quoted(mesh().axes()[axis].name));
    }
    is_used_[axis] = true;
    return axis;
  }

  Dimension dimension(const syntax::Dimension& written) {
    Dimension dim{.extent = exprs_.integer(written.extent)};
    if (written.placement) place(dim, *written.placement);
    const std::optional<int64_t> extent = constant_value(dim.extent);
    if (extent && *extent < 0) fail(written.extent.location, "the extent {} is negative", *extent);
    const int64_t divisor = required_divisor(dim, mesh());
    if (extent && *extent % divisor != 0) {
      fail(written.extent.location, "{} needs an extent that divides by {}, but {} does not",
           written.placement->text, divisor, *extent);
    }
    return dim;
  }

  void place(Dimension& dim, const Node& placement) {
    const Node* axes = &placement;
    if (placement.kind == NodeKind::kCall) {
      read_pattern(dim, placement);
      axes = placement.children.data();
    }
    if (axes->kind == NodeKind::kName && globals_.rules().has(axes->text) &&
        !mesh().find_axis(axes->text)) {
      return logical_dims_.push_back({type_.dims.size(), axes->name()});
    }
    for (const Node* axis : tuple_items(*axes)) {
      if (axis->kind == NodeKind::kCall) {
        fail(axis->location, "a pattern must cover all the axes of its dim, as in zigzag((x, y))");
      }
      dim.axes.push_back(use_axis(*axis));
    }
  }

  void read_pattern(Dimension& dim, const Node& call) const {
    if (call.text == "zigzag") {
      if (call.children.size() != 1) fail(call.location, "write zigzag(x) or zigzag((x, y))");
      dim.pattern = Pattern::kZigzag;
    } else if (call.text == "strided") {
      if (call.children.size() != 2 || call.children[1].kind == NodeKind::kKeyword) {
        fail(call.location, "write strided(x, BLOCKS) or strided((x, y), BLOCKS)");
      }
      dim.pattern = Pattern::kStrided;
      dim.blocks = exprs_.constant(call.children[1]);
      if (dim.blocks < 1) {
        fail(call.children[1].location, "strided needs at least 1 block, not {}", dim.blocks);
      }
    } else {
      fail(call.location, "unknown pattern {}; the patterns are zigzag and strided",
           quoted(call.text));
    }
  }

  const syntax::Type& written_;
  const Globals& globals_;
  ExprLowering exprs_;
  TensorType type_;
  std::vector<bool> is_used_;
  std::vector<LogicalDim> logical_dims_;
};

}  // namespace

ReduceOp lower_reduce_op(syntax::Name name) {
  if (const std::optional<ReduceOp> op = reduce_op_named(name.text)) return *op;
  fail(name.location, "unknown reduction {}; the reductions are sum, avg, prod, max and min",
       quoted(name.text));
}

TensorType lower_type(const syntax::Type& written, const Globals& globals, BodyValues* body) {
  return TypeLowering(written, globals, body).lower();
}

}  // namespace shardproof::text
