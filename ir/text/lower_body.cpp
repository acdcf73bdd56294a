#include "ir/text/lower_body.h"

#include <algorithm>

#include "ir/dead_code.h"
#include "ir/text/constants.h"
#include "ir/text/inline_call.h"
#include "ir/text/lower_blocks.h"
#include "ir/text/lower_call.h"
#include "ir/text/lower_type.h"
#include "ir/text/mentions.h"

namespace shardproof::text {
namespace {

using syntax::Block;
using syntax::Node;
using syntax::NodeKind;
using syntax::Statement;
using syntax::StatementKind;
using State = Binding::State;

class BodyLowering final : public BodyStatements {
 public:
  BodyLowering(const syntax::Function& written, const BodyContext& context, Position position)
      : written_(written),
        context_(context),
        globals_(context.file.globals),
        function_(context.function),
        errors_(context.file.errors),
        calls_(context, position, bindings_),
        blocks_(written.body, *this, calls_, bindings_) {}

  void lower(const Opening& opening) {
    const size_t errors_before = errors_.count();
    const int64_t merges_before = context_.file.merges;
    const GuardScope guards(context_.file);
    opening_ = &opening;
    open();
    const bool always_returns = block(written_.body);
    if (errors_.count() > errors_before || has_syntax_error_) return;
    if (function_.view == View::kFunc && !always_returns) {
      errors_.add(written_.end,
                  fmt::format("{} {} can get here without a return",
                              function_.training ? "train" : "func", quoted(function_.name)));
    }
    if (context_.file.merges > merges_before) {
      remove_dead_code(function_, [](const Op& op) { return op.kind != OpKind::kAbsent; });
    }
  }

  Inlined lower_called(const std::vector<Passed>& arguments) {
    const size_t errors_before = errors_.count();
    for (const auto& [name, value] : arguments) errors_.attempt([&] { bind(name, value); });
    std::span<const Statement> body = written_.body;
    const bool has_gradient = !body.empty() && body.back().kind == StatementKind::kGradient;
    Inlined inlined = values_of(body.first(body.size() - (has_gradient ? 1 : 0)));
    if (errors_.count() > errors_before || has_syntax_error_) throw AlreadyReported();
    if (has_gradient) add_gradient(body.back(), inlined);
    if (errors_.count() > errors_before || has_syntax_error_) throw AlreadyReported();
    return inlined;
  }

 private:
  Region& region() { return *calls_.position().region; }

  void bind(syntax::Name name, ValueId value) override {
    Value& bound = function_.values[value];
    if (bound.name.empty()) bound.name = name.text;
    bindings_.bind(name.text, {State::kBound, bound.kind, value});
    globals_.require_free(name);
  }

  void open() {
    for (const Opening::Argument& argument : opening_->arguments) {
      const ValueId value = function_.add_value(ValueKind::kTensor);
      function_.body.arguments.push_back(value);
      if (bindings_.find(argument.name) != nullptr) {
        errors_.add(argument.location,
                    fmt::format("two arguments are called {}", quoted(argument.name)));
      }
      errors_.attempt([&] { bind({argument.name, argument.location}, value); });
    }
    for (const auto& [name, members] : opening_->bundles) {
      Op op{.kind = OpKind::kBundle,
            .location = name.location,
            .attributes = {{"fields", opening_->fields}}};
      for (const size_t member : members) op.operands.push_back(function_.body.arguments[member]);
      errors_.attempt([&, own = name] { bind(own, calls_.emit(std::move(op))); });
    }
  }

  // Lowers the statements of a called body, whose one return is the last of them.
  Inlined values_of(std::span<const Statement> statements) {
    const bool returns = !statements.empty() && statements.back().kind == StatementKind::kReturn;
    block(statements.first(statements.size() - (returns ? 1 : 0)));
    if (!returns) return {.returned_at = written_.end};
    Inlined inlined{.returned_at = statements.back().location};
    errors_.attempt([&] { inlined.results = returned(statements.back(), nullptr); });
    return inlined;
  }

  void add_gradient(const Statement& statement, Inlined& inlined) {
    const size_t results = inlined.results.size();
    if (statement.more_names.size() != results) {
      fail(statement.location, "a gradient takes a value for each result: {}, not {}", results,
           statement.more_names.size());
    }
    Region& made = inlined.gradient.emplace();
    blocks_.within(made, statement.location, [&] {
      for (const syntax::Name& name : statement.more_names) {
        made.arguments.push_back(function_.add_value(ValueKind::kTensor));
        errors_.attempt([&] { bind(name, made.arguments.back()); });
      }
      const Inlined own = values_of(statement.blocks[0]);
      made.yields = own.results;
      inlined.gradient_returned_at = own.returned_at;
      return false;
    });
  }

  bool block(std::span<const Statement> statements) override {
    bool always_returns = false;
    for (const Statement& next : statements) {
      if (!errors_.attempt([&] { always_returns |= statement(next); })) bind_as_broken(next);
    }
    return always_returns;
  }

  // Returns whether every path through it ends in a return.
  bool statement(const Statement& statement) {
    switch (statement.kind) {
      case StatementKind::kLet:
        bind(statement.name, let(statement));
        break;
      case StatementKind::kAssign:
        assign(statement);
        break;
      case StatementKind::kCall:
        calls_.call(statement.values[0]);
        break;
      case StatementKind::kReturn:
        return_values(statement);
        return true;
      case StatementKind::kIf:
        return blocks_.branches(statement);
      case StatementKind::kFor:
        blocks_.loop(statement);
        break;
      case StatementKind::kBatch:
        blocks_.batch(statement);
        break;
      case StatementKind::kGradient:
      case StatementKind::kDistributed:
        // These play a part only where the function is called.
        break;
      case StatementKind::kBroken:
        has_syntax_error_ = true;
        bind_as_broken(statement);
        break;
    }
    return false;
  }

  void bind_as_broken(const Statement& failed) {
    const auto bind_name = [&](const Statement& statement) {
      if (!statement.name.text.empty()) bindings_.bind(statement.name.text, {State::kBroken});
      for (const syntax::Name& name : statement.more_names)
        bindings_.bind(name.text, {State::kBroken});
    };
    bind_name(failed);
    for (const Block& inner : failed.blocks) for_each_statement(inner, bind_name);
  }

  ValueId let(const Statement& statement) {
    const Node& node = statement.values[0];
    const Binding copied = node.kind == NodeKind::kName ? bindings_.get(node.text) : Binding{};
    if ((node.kind == NodeKind::kCall && (is_op_name(node.text) || find_callee(node, context_))) ||
        (copied.state == State::kBound && copied.kind == ValueKind::kTensor)) {
      fail(statement.location, "'let' is for integers; bind a tensor with '{} = ...'",
           statement.name.text);
    }
    const Expr value = calls_.exprs().integer(node);
    // A second name for a value is no use of it, so an absent integer can be passed on.
    if (value->kind == ExprKind::kValue) return static_cast<ValueId>(value->number);
    return calls_.let(value, statement.location);
  }

  void assign(const Statement& statement) {
    if (statement.more_names.empty()) return bind(statement.name, assigned(statement));
    const Node& node = statement.values[0];
    const std::vector<ValueId> values =
        node.kind == NodeKind::kCall ? calls_.call(node) : std::vector{calls_.tensor(node)};
    if (values.size() != statement.more_names.size() + 1) {
      fail(statement.location, "{} names are bound to {}", statement.more_names.size() + 1,
           counted(values.size(), "value"));
    }
    for (size_t i = 0; i < values.size(); ++i)
      bind(i == 0 ? statement.name : statement.more_names[i - 1], values[i]);
  }

  // In a training step, parity compares what is annotated.
  ValueId annotated(const Statement& statement) {
    const TensorType type = lower_type(*statement.annotation, globals_, &calls_);
    const ValueId value = calls_.with_type(statement.values[0], type, false);
    if (opening_ == nullptr || !opening_->bundled) return value;
    const NamedAttribute label{"label", std::string(statement.name.text)};
    if (region().ops.back().kind == OpKind::kAnnotate) {
      region().ops.back().attributes.push_back(label);
      return value;
    }
    return calls_.emit(
        {OpKind::kAnnotate, statement.location, {value}, {}, {{"type", type}, label}});
  }

  ValueId assigned(const Statement& statement) {
    const Node& node = statement.values[0];
    if (statement.annotation) return annotated(statement);
    if (!statement.field.text.empty()) {
      const ValueId whole =
          calls_.tensor({.text = statement.name.text, .location = statement.location});
      return calls_.emit({OpKind::kSetField,
                          statement.field.location,
                          {whole, calls_.tensor(node)},
                          {},
                          {{"field", std::string(statement.field.text)}}});
    }
    if (!calls_.is_tensor(node) && is_integer(node)) {
      fail(statement.location, "bind an integer with 'let {} = ...'", statement.name.text);
    }
    return calls_.tensor(node);
  }

  bool is_integer(const Node& node) const {
    try {
      calls_.exprs().integer(node);
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  // With `types`, each value is resharded to its own.
  std::vector<ValueId> returned(const Statement& statement, const std::vector<TensorType>* types) {
    const std::vector<Node>& nodes = statement.values;
    if (nodes.size() == 1 && nodes[0].kind == NodeKind::kTuple) {
      fail(nodes[0].location, "write the results without parentheses: 'return a, b'");
    }
    std::vector<ValueId> values;
    for (const Node& node : nodes) {
      // A called func reshards its results once they are counted.
      const bool is_bare_reshard = node.kind == NodeKind::kCall && node.text == "reshard" &&
                                   node.children.size() == 1 &&
                                   written_.kind == syntax::FunctionKind::kFunc;
      if (types != nullptr && values.size() < types->size()) {
        values.push_back(calls_.with_type(node, (*types)[values.size()], true));
      } else if (is_bare_reshard) {
        values.push_back(calls_.tensor(node.children[0]));
      } else if (nodes.size() == 1 && types == nullptr && node.kind == NodeKind::kCall &&
                 find_callee(node, context_)) {
        return calls_.call(node);
      } else {
        values.push_back(calls_.tensor(node));
      }
    }
    return values;
  }

  void return_values(const Statement& statement) {
    if (calls_.position().in_batch) fail(statement.location, "a batch cannot hold a return");
    if (opening_ == nullptr) {
      fail(statement.location, "{} is called, so its only return must be its last statement",
           quoted(written_.name.text));
    }
    const bool is_func = function_.view == View::kFunc;
    const auto& bundled = opening_->bundled;
    Op op{.kind = OpKind::kReturn,
          .location = statement.location,
          .operands = returned(statement, is_func && !bundled ? &function_.result_types : nullptr)};
    const size_t wanted = bundled ? bundled->size() + 1 : written_.results.size();
    if (bundled && op.operands.size() != wanted) {
      fail(statement.location,
           "a step returns its loss, gradients, weights and each state: {} values, not {}", wanted,
           op.operands.size());
    }
    if (op.operands.size() != wanted && (is_func || !op.operands.empty())) {
      fail(statement.location, "{} has {}, but this returns {}", quoted(function_.name),
           counted(wanted, "result"), counted(op.operands.size(), "value"));
    }
    if (bundled && is_func && &region() != &function_.body) {
      fail(statement.location, "a train returns once, outside its inner blocks");
    }
    if (bundled) op.attributes.push_back({"bundled", *bundled});
    region().ops.push_back(std::move(op));
  }

  const syntax::Function& written_;
  const BodyContext& context_;
  // Null in a body that is being called.
  const Opening* opening_ = nullptr;
  const Globals& globals_;
  Function& function_;
  ErrorList& errors_;
  Bindings bindings_;
  CallLowering calls_;
  BlockLowering blocks_;
  bool has_syntax_error_ = false;
};

}  // namespace

void lower_body(const syntax::Function& written, const Opening& opening,
                const BodyContext& context) {
  BodyLowering(written, context, {&context.function.body}).lower(opening);
}

Inlined lower_called(const syntax::Function& written, const BodyContext& context, Position position,
                     const std::vector<Passed>& arguments) {
  return BodyLowering(written, context, position).lower_called(arguments);
}

}  // namespace shardproof::text
