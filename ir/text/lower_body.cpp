#include "ir/text/lower_body.h"

#include <algorithm>
#include <array>
#include <map>

#include "ir/limits.h"
#include "ir/text/constants.h"
#include "ir/text/lower_call.h"
#include "ir/text/lower_type.h"
#include "ir/text/mentions.h"
#include "ir/text/prune.h"

namespace shardproof::text {
namespace {

using syntax::Block;
using syntax::Node;
using syntax::NodeKind;
using syntax::Statement;
using syntax::StatementKind;
using State = Binding::State;

// A longer `else if` chain is halved, so that its regions nest only logarithmically deep.
constexpr size_t kLongestChain = 32;

// What a block leaves behind.
struct Outcome {
  Bindings::Changes changes;
  bool always_returns = false;
};

// Some arms of an `if`, and the block to run if none of their conditions holds.
struct Chain {
  const Statement* statement = nullptr;
  size_t first = 0;
  size_t end = 0;
  const Block* otherwise = nullptr;
  // Of all the statement's arms; filled in only if it is to be halved.
  std::span<const Expr> conditions;
};

class BodyLowering {
 public:
  BodyLowering(const syntax::Function& written, const Globals& globals, Function& function,
               ErrorList& errors, int64_t& merges)
      : written_(written),
        globals_(globals),
        function_(function),
        errors_(errors),
        merges_(merges),
        calls_(globals, function, bindings_) {}

  void lower() {
    const size_t errors_before = errors_.count();
    const int64_t merges_before = merges_;
    for (const syntax::Argument& argument : written_.arguments) {
      const ValueId value = function_.add_value(ValueKind::kTensor);
      function_.body.arguments.push_back(value);
      if (bindings_.find(argument.name.text) != nullptr) {
        errors_.add(argument.name.location,
                    fmt::format("two arguments are called {}", quoted(argument.name.text)));
      }
      errors_.attempt([&] { bind(argument.name, value); });
    }
    const bool always_returns = block(written_.body);
    if (errors_.count() > errors_before || has_syntax_error_) return;
    if (function_.view == View::kFunc && !always_returns) {
      errors_.add(written_.end,
                  fmt::format("func {} can get here without a return", quoted(function_.name)));
    }
    if (merges_ > merges_before) prune_unused_yields(function_);
  }

 private:
  Region& region() { return *calls_.position().region; }

  void bind(syntax::Name name, ValueId value) {
    Value& bound = function_.values[value];
    if (bound.name.empty()) bound.name = name.text;
    bindings_.bind(name.text, {State::kBound, bound.kind, value});
    globals_.require_free(name);
  }

  // Each of these returns whether every path through its statements ends in a return.
  bool block(const Block& statements) {
    bool always_returns = false;
    for (const Statement& next : statements) {
      if (!errors_.attempt([&] { always_returns |= statement(next); })) bind_as_broken(next);
    }
    return always_returns;
  }

  bool statement(const Statement& statement) {
    switch (statement.kind) {
      case StatementKind::kLet:
        bind(statement.name, let(statement));
        break;
      case StatementKind::kAssign:
        bind(statement.name, assigned(statement));
        break;
      case StatementKind::kCall:
        calls_.call(statement.values[0]);
        break;
      case StatementKind::kReturn:
        return_values(statement);
        return true;
      case StatementKind::kIf:
        return branches(statement);
      case StatementKind::kFor:
        loop(statement);
        break;
      case StatementKind::kBatch:
        batch(statement);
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
    };
    bind_name(failed);
    for (const Block& inner : failed.blocks) for_each_statement(inner, bind_name);
  }

  ValueId let(const Statement& statement) {
    const Node& node = statement.values[0];
    const Binding copied = node.kind == NodeKind::kName ? bindings_.get(node.text) : Binding{};
    if ((node.kind == NodeKind::kCall && is_op_name(node.text)) ||
        (copied.state == State::kBound && copied.kind == ValueKind::kTensor)) {
      fail(statement.location, "'let' is for integers; bind a tensor with '{} = ...'",
           statement.name.text);
    }
    const Expr value = calls_.exprs().integer(node);
    // A second name for a value is no use of it, so an absent integer can be passed on.
    if (value->kind == ExprKind::kValue) return static_cast<ValueId>(value->number);
    return calls_.let(value, statement.location);
  }

  ValueId assigned(const Statement& statement) {
    const Node& node = statement.values[0];
    if (statement.annotation) {
      return calls_.with_type(node, lower_type(*statement.annotation, globals_, &calls_), false);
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

  void return_values(const Statement& statement) {
    if (calls_.position().in_batch) fail(statement.location, "a batch cannot hold a return");
    const bool is_func = function_.view == View::kFunc;
    const std::vector<Node>& values = statement.values;
    const size_t wanted = written_.results.size();
    if (values.size() == 1 && values[0].kind == NodeKind::kTuple) {
      fail(values[0].location, "write the results without parentheses: 'return a, b'");
    }
    if (values.size() != wanted && (is_func || !values.empty())) {
      fail(statement.location, "{} has {}, but this returns {}", quoted(function_.name),
           counted(wanted, "result"), counted(values.size(), "value"));
    }
    Op op{.kind = OpKind::kReturn, .location = statement.location};
    for (size_t i = 0; i < values.size(); ++i) {
      op.operands.push_back(is_func ? calls_.with_type(values[i], function_.result_types[i], true)
                                    : calls_.tensor(values[i]));
    }
    region().ops.push_back(std::move(op));
  }

  // Runs `fill`, which returns what `block` does, with `inner` as the current region.
  template <class Fill>
  Outcome within(Region& inner, Location location, Fill&& fill) {
    if (++depth_ > limits::kNesting) {
      errors_.stop(location,
                   fmt::format("blocks and 'else if' arms are over the limit of {} levels",
                               limits::kNesting));
    }
    const CallLowering::Position outer = calls_.position();
    const size_t checkpoint = bindings_.checkpoint();
    calls_.position().region = &inner;
    const bool always_returns = std::forward<Fill>(fill)();
    calls_.position() = outer;
    --depth_;
    return {bindings_.undo_to(checkpoint), always_returns};
  }

  // A stand-in after an error lets the blocks below it be checked too.
  template <class Lower>
  Expr or_stand_in(Lower&& lower) {
    std::optional<Expr> expr;
    errors_.attempt([&] { expr = std::forward<Lower>(lower)(); });
    return expr ? *expr : Expr::constant(0);
  }

  bool branches(const Statement& statement) {
    const size_t arms = statement.values.size();
    std::vector<Expr> conditions;
    for (size_t i = 0; arms > kLongestChain && i < arms; ++i) {
      conditions.push_back(
          or_stand_in([&] { return calls_.exprs().skippable().condition(statement.values[i]); }));
    }
    const Block* otherwise = statement.blocks.size() > arms ? &statement.blocks.back() : nullptr;
    return chain({&statement, 0, arms, otherwise, conditions});
  }

  bool chain(const Chain& arms) {
    if (arms.first == arms.end) return arms.otherwise != nullptr && block(*arms.otherwise);
    const Statement& statement = *arms.statement;
    const Node& first = statement.values[arms.first];
    const size_t count = arms.end - arms.first > kLongestChain ? (arms.end - arms.first) / 2 : 1;
    const size_t split = arms.first + count;
    const Location location = arms.first == 0 ? statement.location : first.location;
    const Expr condition = or_stand_in([&] {
      if (arms.conditions.empty()) return calls_.exprs().condition(first);
      if (count == 1) return arms.conditions[arms.first];
      const std::span<const Expr> any = arms.conditions.subspan(arms.first, count);
      return Expr::apply(ExprKind::kOr, {any.begin(), any.end()}, location);
    });
    Op op{.kind = OpKind::kIf, .location = location, .attributes = {{"condition", condition}}};
    op.regions.resize(2);
    // One of the first arms is known to hold there, so the last of them needs no test.
    const Chain taken{&statement, arms.first, split - 1, &statement.blocks[split - 1],
                      arms.conditions};
    const Chain rest{&statement, split, arms.end, arms.otherwise, arms.conditions};
    const std::array<Outcome, 2> outcomes{
        within(op.regions[0], location, [&] { return chain(taken); }),
        within(op.regions[1], location, [&] { return chain(rest); })};
    merge(op, outcomes, statement.end);
    region().ops.push_back(std::move(op));
    return outcomes[0].always_returns && outcomes[1].always_returns;
  }

  void batch(const Statement& statement) {
    if (function_.view == View::kFunc) {
      fail(statement.location, "batch belongs in a plan; a func changes a layout with reshard");
    }
    Op op{.kind = OpKind::kBatch, .location = statement.location};
    const std::array<Outcome, 1> outcome{within(op.regions.emplace_back(), op.location, [&] {
      calls_.position().in_batch = true;
      return block(statement.blocks[0]);
    })};
    merge(op, outcome, statement.end);
    region().ops.push_back(std::move(op));
  }

  const Mentions& mentions() { return mentions_ ? *mentions_ : mentions_.emplace(written_.body); }

  // Whether a name that was bound before `location` can still be read from there on.
  bool is_needed(std::string_view name, Location location) {
    if (++merges_ > limits::kMergedNames) {
      errors_.stop(location, fmt::format("the file is over the limit of {} names that leave blocks",
                                         limits::kMergedNames));
    }
    return mentions().is_read_after(name, outermost_loop_.value_or(location));
  }

  // Gives `op` a result for each name that its regions bind, and binds the name to that.
  void merge(Op& op, std::span<const Outcome> outcomes, Location end) {
    std::map<std::string_view, std::array<Binding, 2>> paths_by_name;
    for (size_t path = 0; path < outcomes.size(); ++path) {
      if (outcomes[path].always_returns) continue;
      for (const auto& [name, binding] : outcomes[path].changes) {
        if (!is_needed(name, end)) continue;
        const Binding before = bindings_.get(name);
        paths_by_name.try_emplace(name, std::array{before, before}).first->second[path] = binding;
      }
    }
    for (auto& [name, paths] : paths_by_name) {
      Binding merged;
      for (size_t path = 0; path < outcomes.size(); ++path) {
        if (outcomes[path].always_returns) paths[path] = {};
        merged = join(merged, paths[path]);
      }
      if (merged.state == State::kBound) {
        for (size_t path = 0; path < outcomes.size(); ++path) {
          op.regions[path].yields.push_back(or_absent(paths[path], merged.kind, name, op.location));
        }
        merged.value = op.results.emplace_back(function_.add_value(merged.kind, std::string(name)));
      }
      bindings_.bind(name, merged);
    }
  }

  ValueId or_absent(const Binding& binding, ValueKind kind, std::string_view name,
                    Location location) {
    return binding.state == State::kBound ? binding.value : calls_.absent(kind, name, location);
  }

  // What each name that the loop binds stands for at the top of its body, but for the value.
  std::map<std::string_view, Binding> carried_names(const Statement& loop) {
    std::map<std::string_view, Binding> carried;
    for (const Statement* binder : mentions().binders_in(loop)) {
      const std::string_view name = binder->name.text;
      if (!is_needed(name, loop.location)) continue;
      const Binding bound{
          binder->kind == StatementKind::kBroken ? State::kBroken : State::kBound,
          binder->kind == StatementKind::kAssign ? ValueKind::kTensor : ValueKind::kInteger};
      Binding& at_top = carried.try_emplace(name, bindings_.get(name)).first->second;
      at_top = join(at_top, bound);
    }
    return carried;
  }

  void loop(const Statement& statement) {
    const auto bound = [&](size_t i) {
      return or_stand_in([&] { return calls_.exprs().integer(statement.values[i]); });
    };
    Op op{.kind = OpKind::kFor,
          .location = statement.location,
          .attributes = {{"start", bound(0)}, {"stop", bound(1)}}};
    Region& body = op.regions.emplace_back();
    const std::optional<Location> enclosing = outermost_loop_;
    outermost_loop_ = enclosing.value_or(statement.location);
    std::map<std::string_view, Binding> carried = carried_names(statement);
    Outcome outcome = within(body, op.location, [&] {
      for (auto& [name, at_top] : carried) {
        at_top.value = function_.add_value(at_top.kind, std::string(name));
        bindings_.bind(name, at_top);
      }
      body.arguments.push_back(function_.add_value(ValueKind::kInteger));
      errors_.attempt([&] { bind(statement.name, body.arguments[0]); });
      return block(statement.blocks[0]);
    });
    outermost_loop_ = enclosing;
    std::ranges::sort(outcome.changes, {}, &Bindings::Changes::value_type::first);
    for (const auto& [name, at_bottom] : outcome.changes) {
      if (const auto found = carried.find(name); found != carried.end()) {
        carry(op, name, found->second.value, at_bottom);
      }
    }
    region().ops.push_back(std::move(op));
  }

  void carry(Op& loop, std::string_view name, ValueId at_top, const Binding& at_bottom) {
    const Binding before = bindings_.get(name);
    Binding after = join(before, at_bottom);
    if (after.state == State::kBound) {
      // The body may have held the other kind for a while, and then cannot have read `at_top`.
      function_.values[at_top].kind = after.kind;
      loop.operands.push_back(or_absent(before, after.kind, name, loop.location));
      loop.regions[0].arguments.push_back(at_top);
      loop.regions[0].yields.push_back(at_bottom.value);
      after.value = loop.results.emplace_back(function_.add_value(after.kind, std::string(name)));
    }
    bindings_.bind(name, after);
  }

  const syntax::Function& written_;
  const Globals& globals_;
  Function& function_;
  ErrorList& errors_;
  int64_t& merges_;
  Bindings bindings_;
  CallLowering calls_;
  // Made on first need: a body whose branches all return never asks.
  std::optional<Mentions> mentions_;
  // Anything from here on may run again.
  std::optional<Location> outermost_loop_;
  int depth_ = 0;
  bool has_syntax_error_ = false;
};

}  // namespace

void lower_body(const syntax::Function& written, const Globals& globals, Function& function,
                ErrorList& errors, int64_t& merges) {
  BodyLowering(written, globals, function, errors, merges).lower();
}

}  // namespace shardproof::text
