#include "ir/text/lower_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ir/limits.h"
#include "ir/text/constants.h"
#include "ir/text/lower_type.h"
#include "ir/text/operators.h"

namespace shardproof::text {
namespace {

using syntax::Node;
using syntax::NodeKind;

bool is_keyword(const Node& node) { return node.kind == NodeKind::kKeyword; }

bool has_keyword(const Node& call, std::string_view name) {
  return std::ranges::any_of(
      call.children, [&](const Node& child) { return is_keyword(child) && child.text == name; });
}

bool calls_integer_function(const Node& call) {
  return find_entry(kIntegerFunctions, &IntegerFunction::name, call.text) != nullptr;
}

// Ops of one name differ in their first keyword.
const OpDef& find_op(const Node& call) {
  std::vector<const OpDef*> named;
  for (const OpDef& def : all_op_defs()) {
    if (def.name == call.text) named.push_back(&def);
  }
  if (named.empty()) fail_unknown_call(call);
  if (named.size() == 1) return *named[0];
  std::vector<std::string_view> choices;
  for (const OpDef* def : named) {
    if (has_keyword(call, def->attributes[0].name)) return *def;
    choices.push_back(def->attributes[0].name);
  }
  fail(call.location, "{} needs {}=", call.text, fmt::format("{}", fmt::join(choices, "= or ")));
}

const AttributeDef& find_attribute(const OpDef& def, const Node& keyword) {
  const auto found = std::ranges::find(def.attributes, keyword.text, &AttributeDef::name);
  if (found != def.attributes.end() && keyword.children.size() == 1) return *found;
  if (def.attributes.empty()) fail(keyword.location, "{} takes no keywords", def.name);
  std::vector<std::string_view> known;
  for (const AttributeDef& attribute : def.attributes) known.push_back(attribute.name);
  fail(keyword.location, "{} has no keyword {}; it takes {}=", def.name, quoted(keyword.text),
       fmt::format("{}", fmt::join(known, "=, ")));
}

bool has_attribute(const Op& op, std::string_view name) {
  return std::ranges::find(op.attributes, name, &NamedAttribute::name) != op.attributes.end();
}

void require_operand_count(const OpDef& def, const Node& call, size_t count) {
  const size_t wanted = def.operands == OperandForm::kNone         ? 0
                        : def.operands == OperandForm::kArithmetic ? 2
                                                                   : 1;
  const bool takes_more = def.operands == OperandForm::kOneOrMoreTensors;
  if (count == wanted || (takes_more && count > wanted)) return;
  const bool lacks_keyword = count > wanted && !def.attributes.empty();
  fail(count > wanted ? call.children[wanted].location : call.location,
       "{} takes {}{}, but has {}{}", def.name, takes_more ? "at least " : "",
       counted(wanted, "operand"), count,
       lacks_keyword
           ? fmt::format("; other arguments need a keyword, such as {}=", def.attributes[0].name)
           : "");
}

void require_attributes(const OpDef& def, const Op& op) {
  for (const AttributeDef& attribute : def.attributes) {
    if (!attribute.optional && !has_attribute(op, attribute.name)) {
      fail(op.location, "{} needs {}=", def.name, attribute.name);
    }
  }
  if (def.effect == Effect::kCollective &&
      has_attribute(op, "over") == has_attribute(op, "group")) {
    fail(op.location, "{} needs exactly one of over= and group=", def.name);
  }
}

void require_sound_group(const std::vector<Expr>& members, Location location) {
  if (members.empty()) fail(location, "the group is empty");
  std::set<int64_t> seen;
  for (const Expr& member : members) {
    const std::optional<int64_t> rank = constant_value(member);
    if (rank && !seen.insert(*rank).second) {
      fail(member->location, "the group names rank {} twice", *rank);
    }
  }
}

syntax::Name word_in(const Node& node, std::string_view what) {
  if (node.kind != NodeKind::kName) fail(node.location, "expected {}", what);
  return node.name();
}

}  // namespace

CallLowering::CallLowering(const Globals& globals, Function& function, const Bindings& bindings)
    : globals_(globals),
      function_(function),
      bindings_(bindings),
      exprs_(globals, function.view == View::kPlan ? Place::kPlan : Place::kFunc, this),
      position_{.region = &function.body} {}

ValueId CallLowering::emit(Op op, ValueKind kind) {
  op.results = {function_.add_value(kind)};
  return position_.region->ops.emplace_back(std::move(op)).results[0];
}

ValueId CallLowering::let(Expr value, Location location) {
  return emit(
      {.kind = OpKind::kLet, .location = location, .attributes = {{"value", std::move(value)}}},
      ValueKind::kInteger);
}

ValueId CallLowering::absent(ValueKind kind, std::string_view name, Location location) {
  const ValueId value = emit({.kind = OpKind::kAbsent, .location = location}, kind);
  function_.values[value].name = name;
  return value;
}

std::optional<ValueId> CallLowering::find_value(syntax::Name name, ValueKind kind) {
  using State = Binding::State;
  const Binding* binding = bindings_.find(name.text);
  if (binding == nullptr) return std::nullopt;
  if (binding->state == State::kUnbound || binding->state == State::kBroken) {
    return absent(kind, name.text, name.location);
  }
  if (binding->state == State::kMixed) {
    fail(name.location, "{} is an integer on one path to here and a tensor on another",
         quoted(name.text));
  }
  if (binding->kind == kind) return binding->value;
  if (kind == ValueKind::kTensor) {
    fail(name.location, "expected a tensor, but {} is an integer", quoted(name.text));
  }
  fail(name.location, "expected an integer, but {} is a tensor", quoted(name.text));
}

std::optional<ValueId> CallLowering::find_integer(syntax::Name name) {
  return find_value(name, ValueKind::kInteger);
}

bool CallLowering::is_tensor(const Node& node) const {
  if (node.kind == NodeKind::kCall) return !calls_integer_function(node);
  if (node.kind != NodeKind::kName) return false;
  if (const Binding* binding = bindings_.find(node.text)) {
    return binding->kind == ValueKind::kTensor || binding->state > Binding::State::kBound;
  }
  return node.text != "rank" && node.text != "inf" && !globals_.find_integer(node.name());
}

ValueId CallLowering::tensor(const Node& node) {
  if (node.kind == NodeKind::kName) {
    if (const std::optional<ValueId> value = find_value(node.name(), ValueKind::kTensor)) {
      return *value;
    }
    if (is_tensor(node)) globals_.fail_unknown(node.name(), names());
  } else if (is_tensor(node)) {
    if (const std::optional<ValueId> result = call(node)) return *result;
    fail(node.location, "{} gives no value", node.text);
  }
  if (node.kind == NodeKind::kList || node.kind == NodeKind::kTuple) {
    fail(node.location, "expected a tensor, not a list; write its items without brackets");
  }
  if (std::ranges::any_of(node.children, [&](const Node& child) { return is_tensor(child); }) &&
      node.text != "dim" && node.text != "coord" && node.text != "extent") {
    fail(node.location, "{} is for integers; tensors take ops such as {}", quoted(node.text),
         node.kind == NodeKind::kIndex ? "slice" : "add, mul and maximum");
  }
  fail(node.location, "expected a tensor, not a number");
}

void CallLowering::require_allowed(const OpDef& def, const Node& call) const {
  if (def.kind == OpKind::kReshard && function_.view == View::kPlan) {
    fail(call.location, "reshard belongs in a func; a plan spells out its communication");
  }
  if (def.effect != Effect::kLocal && function_.view == View::kFunc) {
    fail(call.location, "{} belongs in a plan; a func changes a layout with reshard", def.name);
  }
  if (def.effect == Effect::kCollective && position_.in_batch) {
    fail(call.location, "a batch holds sends and receives, not a collective such as this {}",
         def.name);
  }
}

std::optional<ValueId> CallLowering::call(const Node& node) {
  if (node.kind != NodeKind::kCall || calls_integer_function(node)) {
    fail(node.location, "this value is not used; bind it to a name");
  }
  const OpDef& def = find_op(node);
  require_allowed(def, node);
  if (def.kind == OpKind::kReshard) {
    fail(node.location, "reshard has no target; return it, or write 'b: TYPE = reshard(a)'");
  }
  Op op{.kind = def.kind, .location = node.location, .operands = operands(def, node)};
  op.attributes.reserve(node.children.size() - op.operands.size());
  for (const Node& keyword : std::span(node.children).subspan(op.operands.size())) {
    const AttributeDef& wanted = find_attribute(def, keyword);
    if (has_attribute(op, wanted.name)) fail(keyword.location, "{}= is given twice", wanted.name);
    op.attributes.push_back({wanted.name, attribute(wanted, keyword.children[0])});
  }
  require_attributes(def, op);
  if (def.has_result) return emit(std::move(op), ValueKind::kTensor);
  position_.region->ops.push_back(std::move(op));
  return std::nullopt;
}

ValueId CallLowering::with_type(const Node& node, TensorType type, bool always_reshard) {
  const OpDef& reshard = op_def(OpKind::kReshard);
  Op op{.kind = always_reshard ? OpKind::kReshard : OpKind::kAnnotate, .location = node.location};
  if (node.kind == NodeKind::kCall && node.text == reshard.name) {
    require_allowed(reshard, node);
    op.kind = OpKind::kReshard;
    op.operands = operands(reshard, node);
    if (node.children.size() > 1) fail(node.children[1].location, "reshard takes no keywords");
  } else {
    op.operands = {tensor(node)};
  }
  op.attributes.push_back({"type", std::move(type)});
  return emit(std::move(op), ValueKind::kTensor);
}

std::vector<ValueId> CallLowering::operands(const OpDef& def, const Node& call) {
  const std::span<const Node> written(call.children.begin(),
                                      std::ranges::find_if(call.children, is_keyword));
  require_operand_count(def, call, written.size());
  const bool takes_numbers = def.operands == OperandForm::kArithmetic;
  if (takes_numbers && !is_tensor(written[0]) && !is_tensor(written[1])) {
    fail(call.location, "{} needs a tensor; integers take + - * / min and max", def.name);
  }
  std::vector<ValueId> values;
  values.reserve(written.size());
  for (const Node& node : written) {
    values.push_back(takes_numbers && !is_tensor(node) ? number_operand(node) : tensor(node));
  }
  return values;
}

ValueId CallLowering::number_operand(const Node& node) {
  if (!is_real(node)) return let(exprs_.integer(node), node.location);
  return emit({.kind = OpKind::kNumber,
               .location = node.location,
               .attributes = {{"value", exprs_.real(node)}}},
              ValueKind::kNumber);
}

Attribute CallLowering::attribute(const AttributeDef& def, const Node& node) const {
  switch (def.form) {
    case AttributeForm::kIntegerList:
      return integer_list(def.name, node);
    case AttributeForm::kPairList:
      return pair_list(node);
    case AttributeForm::kDType:
      return lower_dtype(word_in(node, "a dtype, such as f32"));
    case AttributeForm::kReduceOp:
      return lower_reduce_op(word_in(node, "a reduction, such as sum"));
    case AttributeForm::kAxes:
      if (node.kind == NodeKind::kList) {
        fail(node.location, "write over=(x, y) for several axes, or group=[...] for ranks");
      }
      return globals_.axes(tuple_items(node));
    case AttributeForm::kScalar:
      if (is_real(node)) return exprs_.real(node);
      break;
    case AttributeForm::kInteger:
      break;
  }
  return exprs_.integer(node);
}

std::vector<Expr> CallLowering::integer_list(std::string_view keyword, const Node& node) const {
  if (node.kind != NodeKind::kList)
    fail(node.location, "{}= takes a list, such as [0, 1]", keyword);
  const bool is_group = keyword == "group";
  if (!is_group && node.children.size() > limits::kTensorDims) {
    fail(node.location, "{}= is over the limit of {} dims", keyword, limits::kTensorDims);
  }
  std::vector<Expr> items;
  items.reserve(node.children.size());
  for (const Node& item : node.children) items.push_back(exprs_.integer(item));
  if (is_group) require_sound_group(items, node.location);
  return items;
}

std::vector<Expr> CallLowering::pair_list(const Node& node) const {
  const auto require_form = [](bool holds, Location location) {
    if (!holds) fail(location, "pairs= takes [source, destination] lists, as in [[0, 1], [1, 0]]");
  };
  require_form(node.kind == NodeKind::kList, node.location);
  std::vector<Expr> ranks;
  for (const Node& pair : node.children) {
    require_form(pair.kind == NodeKind::kList && pair.children.size() == 2, pair.location);
    for (const Node& rank : pair.children) ranks.push_back(exprs_.integer(rank));
  }
  return ranks;
}

}  // namespace shardproof::text
