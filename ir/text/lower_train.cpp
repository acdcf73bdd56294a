#include "ir/text/lower_train.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ir/expand/shorthands.h"
#include "ir/text/lower_type.h"
#include "ir/text/shared_meshes.h"

namespace shardproof::text {
namespace {

using syntax::Node;
using syntax::NodeKind;
using Kind = Initializer::Kind;

// The keywords of a call, each of which must be among `known`.
std::map<std::string_view, const Node*> keywords_of(const Node& call,
                                                    const std::vector<std::string_view>& known) {
  std::map<std::string_view, const Node*> given;
  for (const Node& node : call.children) {
    if (node.kind != NodeKind::kKeyword || std::ranges::count(known, node.text) == 0) {
      fail(node.location, "{} takes {}=", call.text, fmt::format("{}", fmt::join(known, "= and ")));
    }
    if (!given.emplace(node.text, node.children.data()).second)
      fail(node.location, "{}= is given twice", node.text);
  }
  return given;
}

// GMP itself rounds toward zero, which would make 0.1 another number here than in the body.
double nearest_double(const mpq_class& value) {
  const double inner = value.get_d();
  const double outer = std::nextafter(inner, value < 0 ? -HUGE_VAL : HUGE_VAL);
  return std::isfinite(outer) && abs(value - outer) < abs(value - inner) ? outer : inner;
}

class InitializerLowering {
 public:
  InitializerLowering(const Globals& globals, DType dtype)
      : exprs_(globals, Place::kSizes), dtype_(dtype) {}

  Initializer lower(const Node& node) const {
    if (node.kind != NodeKind::kCall) return {.offset = real(node)};
    if (node.text == "normal" || node.text == "uniform") return floats(node);
    if (node.text == "randint" || node.text == "text") return integers(node);
    fail(node.location, "unknown initializer {}; write a number, normal, uniform, randint or text",
         quoted(node.text));
  }

 private:
  double real(const Node& node) const {
    const Number number = exprs_.real(node);
    if (number.infinity != 0 || !std::isfinite(number.finite.get_d()))
      fail(node.location, "an initializer takes finite numbers");
    return nearest_double(number.finite);
  }

  Initializer floats(const Node& call) const {
    if (!is_float(dtype_))
      fail(call.location, "{} draws floats; for {}, use randint", call.text, name_of(dtype_));
    const bool is_normal = call.text == "normal";
    const std::vector<std::string_view> known{is_normal ? "mean" : "low",
                                              is_normal ? "std" : "high"};
    const auto given = keywords_of(call, known);
    const double first = given.contains(known[0]) ? real(*given.at(known[0])) : 0;
    const double second = given.contains(known[1]) ? real(*given.at(known[1])) : 1;
    return {is_normal ? Kind::kNormal : Kind::kUniform, first, is_normal ? second : second - first};
  }

  Initializer integers(const Node& call) const {
    const bool is_text = call.text == "text";
    const std::vector<std::string_view> known = is_text
                                                    ? std::vector<std::string_view>{"vocab"}
                                                    : std::vector<std::string_view>{"low", "high"};
    const auto given = keywords_of(call, known);
    if (!given.contains(known.back())) fail(call.location, "{} needs {}=", call.text, known.back());
    return {.kind = is_text ? Kind::kText : Kind::kRandint,
            .low = given.contains("low") ? exprs_.integer(*given.at("low")) : Expr::constant(0),
            .high = exprs_.integer(*given.at(known.back()))};
  }

  ExprLowering exprs_;
  DType dtype_;
};

class VariableLowering {
 public:
  VariableLowering(const Globals& globals, Function& function)
      : globals_(globals), function_(function), training_(function.training.emplace()) {}

  void declare(const syntax::Variable& written) {
    const Role role = written.role.text == "input"    ? Role::kInput
                      : written.role.text == "weight" ? Role::kWeight
                                                      : Role::kState;
    TensorType type = lower_type(*written.type, globals_);
    if (!written.shared.empty()) type = on_shared_mesh(written, std::move(type), globals_);
    if (!type.partials.empty()) fail(type.location, "a train's tensors cannot be partial");
    if (role == Role::kWeight && !is_float(type.dtype))
      fail(type.location, "a weight holds floats, not {}", name_of(type.dtype));
    add(std::string(written.name.text), written.name.location, type,
        variable(role, written, type.dtype));
    if (role == Role::kWeight) opening_.fields.emplace_back(written.name.text);
    if (role == Role::kState) opening_.bundled->push_back(Expr::constant(0));
  }

  // A tensor for each weight, in its layout and in at least f32.
  void declare_for_each_weight(const syntax::Variable& written) {
    Opening::Bundle bundle{written.name};
    for (const size_t weight : training_.arguments(Role::kWeight)) {
      TensorType type = function_.argument_types[weight];
      type.dtype = expand::widened(type.dtype);
      bundle.arguments.push_back(opening_.arguments.size());
      add(fmt::format("{}_{}", written.name.text, opening_.arguments[weight].name),
          written.name.location, type, variable(Role::kState, written, type.dtype));
    }
    opening_.bundles.push_back(std::move(bundle));
    opening_.bundled->push_back(Expr::constant(1));
  }

  Opening finish(const syntax::Function& train) {
    const std::vector<size_t> weights = training_.arguments(Role::kWeight);
    if (weights.empty())
      fail(train.name.location, "a train needs a weight, such as 'weight w: f32[4] = normal()'");
    const TensorType counter{.dtype = DType::kI64,
                             .mesh = function_.argument_types[weights[0]].mesh,
                             .location = train.name.location};
    add("step", train.name.location, counter, {Role::kStep});
    add("seed", train.name.location, counter, {Role::kSeed});
    opening_.bundles.push_back({{"weights", train.name.location}, weights});
    return std::move(opening_);
  }

 private:
  Variable variable(Role role, const syntax::Variable& written, DType dtype) const {
    if (written.initializer)
      return {role, InitializerLowering(globals_, dtype).lower(*written.initializer)};
    return {role, role == Role::kState ? std::optional(Initializer()) : std::nullopt};
  }

  void add(std::string name, Location location, TensorType type, Variable variable) {
    opening_.arguments.push_back({std::move(name), location});
    function_.argument_types.push_back(std::move(type));
    training_.variables.push_back(std::move(variable));
  }

  const Globals& globals_;
  Function& function_;
  Training& training_;
  // The gradients and the weights come first.
  Opening opening_{.bundled = std::vector(2, Expr::constant(1))};
};

}  // namespace

Opening lower_variables(const syntax::Function& train, const Globals& globals, ErrorList& errors,
                        Function& function) {
  VariableLowering variables(globals, function);
  std::map<std::string_view, Location> declared;
  bool are_sound = true;
  // State comes last, since it may follow the weights.
  for (const bool is_state : {false, true}) {
    for (const syntax::Variable& written : train.variables) {
      if ((written.role.text == "state") != is_state) continue;
      are_sound &= errors.attempt([&] {
        const syntax::Name name = written.name;
        if (name.text == "step" || name.text == "seed" || name.text == "weights") {
          fail(name.location, "every train has {} already", quoted(name.text));
        }
        const auto [first, is_new] = declared.emplace(name.text, name.location);
        if (!is_new) fail_declared_twice(name, first->second);
        written.type ? variables.declare(written) : variables.declare_for_each_weight(written);
      });
    }
  }
  if (!are_sound || globals.has_gaps()) throw AlreadyReported();
  return variables.finish(train);
}

}  // namespace shardproof::text
