#include "ir/text/lower_blocks.h"

#include <algorithm>
#include <array>

#include "ir/limits.h"

namespace shardproof::text {
namespace {

using syntax::Block;
using syntax::Node;
using syntax::Statement;
using syntax::StatementKind;
using State = Binding::State;

// A longer `else if` chain is halved, so that its regions nest only logarithmically deep.
constexpr size_t kLongestChain = 32;

// A stand-in after an error lets the blocks below it be checked too.
template <class Lower>
Expr or_stand_in(ErrorList& errors, Lower&& lower) {
  std::optional<Expr> expr;
  errors.attempt([&] { expr = std::forward<Lower>(lower)(); });
  return expr ? *expr : Expr::constant(0);
}

}  // namespace

// Some arms of an `if`, and the block to run if none of their conditions holds.
struct BlockLowering::Chain {
  const Statement* statement = nullptr;
  size_t first = 0;
  size_t end = 0;
  const Block* otherwise = nullptr;
  // Of all the statement's arms; filled in only if it is to be halved.
  std::span<const Expr> conditions;
};

BlockLowering::Outcome BlockLowering::within(Region& inner, Location location,
                                             const std::function<bool()>& fill) {
  if (++context_.file.depth > limits::kNesting) {
    errors_.stop(location, fmt::format("blocks and 'else if' arms are over the limit of {} levels",
                                       limits::kNesting));
  }
  const GuardScope guards(context_.file);
  const Position outer = calls_.position();
  const size_t checkpoint = bindings_.checkpoint();
  calls_.position().region = &inner;
  const bool always_returns = fill();
  calls_.position() = outer;
  --context_.file.depth;
  return {bindings_.undo_to(checkpoint), always_returns};
}

bool BlockLowering::branches(const Statement& statement) {
  const size_t arms = statement.values.size();
  std::vector<Expr> conditions;
  for (size_t i = 0; arms > kLongestChain && i < arms; ++i) {
    conditions.push_back(or_stand_in(
        errors_, [&] { return calls_.exprs().skippable().condition(statement.values[i]); }));
  }
  const Block* otherwise = statement.blocks.size() > arms ? &statement.blocks.back() : nullptr;
  return chain({&statement, 0, arms, otherwise, conditions});
}

bool BlockLowering::chain(const Chain& arms) {
  if (arms.first == arms.end)
    return arms.otherwise != nullptr && statements_.block(*arms.otherwise);
  const Statement& statement = *arms.statement;
  const Node& first = statement.values[arms.first];
  const size_t count = arms.end - arms.first > kLongestChain ? (arms.end - arms.first) / 2 : 1;
  const size_t split = arms.first + count;
  const Location location = arms.first == 0 ? statement.location : first.location;
  const Expr condition = or_stand_in(errors_, [&] {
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
  const std::array guards{condition, Expr::apply(ExprKind::kNot, {condition}, location)};
  const auto arm = [&](size_t path, const Chain& inner) {
    return within(op.regions[path], location, [&] {
      context_.file.guards.push_back(guards[path]);
      return chain(inner);
    });
  };
  const std::array<Outcome, 2> outcomes{arm(0, taken), arm(1, rest)};
  for (const size_t path : {0, 1}) {
    if (outcomes[path].always_returns) context_.file.guards.push_back(guards[1 - path]);
  }
  merge(op, outcomes, statement.end);
  calls_.position().region->ops.push_back(std::move(op));
  return outcomes[0].always_returns && outcomes[1].always_returns;
}

void BlockLowering::batch(const Statement& statement) {
  if (context_.view == View::kFunc) {
    fail(statement.location, "batch belongs in a plan; a func changes a layout with reshard");
  }
  Op op{.kind = OpKind::kBatch, .location = statement.location};
  const std::array<Outcome, 1> outcome{within(op.regions.emplace_back(), op.location, [&] {
    calls_.position().in_batch = true;
    return statements_.block(statement.blocks[0]);
  })};
  merge(op, outcome, statement.end);
  calls_.position().region->ops.push_back(std::move(op));
}

const Mentions& BlockLowering::mentions() {
  return mentions_ ? *mentions_ : mentions_.emplace(body_);
}

bool BlockLowering::is_needed(std::string_view name, Location location) {
  if (++context_.file.merges > limits::kMergedNames) {
    errors_.stop(location, fmt::format("the file is over the limit of {} names that leave blocks",
                                       limits::kMergedNames));
  }
  return mentions().is_read_after(name, outermost_loop_.value_or(location));
}

void BlockLowering::merge(Op& op, std::span<const Outcome> outcomes, Location end) {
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

ValueId BlockLowering::or_absent(const Binding& binding, ValueKind kind, std::string_view name,
                                 Location location) {
  return binding.state == State::kBound ? binding.value : calls_.absent(kind, name, location);
}

std::map<std::string_view, Binding> BlockLowering::carried_names(const Statement& loop) {
  std::map<std::string_view, Binding> carried;
  for (const Statement* binder : mentions().binders_in(loop)) {
    std::vector<syntax::Name> names = binder->more_names;
    names.push_back(binder->name);
    const Binding bound{
        binder->kind == StatementKind::kBroken ? State::kBroken : State::kBound,
        binder->kind == StatementKind::kAssign ? ValueKind::kTensor : ValueKind::kInteger};
    for (const auto& [name, location] : names) {
      if (!is_needed(name, loop.location)) continue;
      Binding& at_top = carried.try_emplace(name, bindings_.get(name)).first->second;
      at_top = join(at_top, bound);
    }
  }
  return carried;
}

void BlockLowering::loop(const Statement& statement) {
  const auto bound = [&](size_t i) {
    return or_stand_in(errors_, [&] { return calls_.exprs().integer(statement.values[i]); });
  };
  Op op{.kind = OpKind::kFor,
        .location = statement.location,
        .attributes = {{"start", bound(0)}, {"stop", bound(1)}}};
  if (statement.schedule) {
    if (context_.view == View::kPlan)
      fail(statement.location, "a schedule belongs in a func; a plan spells out its order");
    op.attributes.push_back({"schedule", std::string(statement.schedule->text)});
  }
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
    errors_.attempt([&] { statements_.bind(statement.name, body.arguments[0]); });
    return statements_.block(statement.blocks[0]);
  });
  outermost_loop_ = enclosing;
  std::ranges::sort(outcome.changes, {}, &Bindings::Changes::value_type::first);
  for (const auto& [name, at_bottom] : outcome.changes) {
    if (const auto found = carried.find(name); found != carried.end()) {
      carry(op, name, found->second.value, at_bottom);
    }
  }
  calls_.position().region->ops.push_back(std::move(op));
}

void BlockLowering::carry(Op& loop, std::string_view name, ValueId at_top,
                          const Binding& at_bottom) {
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

}  // namespace shardproof::text
