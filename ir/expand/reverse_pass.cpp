#include "ir/expand/reverse_pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ir/expand/gradient_rules.h"

namespace shardproof::expand {
namespace {

std::set<ValueId> values_read(const Region& region) {
  std::set<ValueId> read(region.yields.begin(), region.yields.end());
  for_each_op(region, [&](const Op& op) {
    read.insert(op.operands.begin(), op.operands.end());
    for_each_read(op, [&](ValueId value) { read.insert(value); });
    for (const Region& inner : op.regions) read.insert(inner.yields.begin(), inner.yields.end());
  });
  return read;
}

// A value that is computed again is not compared again.
void drop_labels(std::vector<Op>& ops) {
  for (Op& op : ops) {
    op.erase("label");
    if (op.kind == OpKind::kWithGradient) continue;
    for (Region& inner : op.regions) drop_labels(inner.ops);
  }
}

Expr at_least_zero(const Expr& expr) {
  if (expr->kind == ExprKind::kConstant) return Expr::constant(std::max<int64_t>(expr->number, 0));
  return Expr::apply(ExprKind::kMax, {expr, constant_of(0)});
}

}  // namespace

void ReversePass::accumulate(ValueId value, ValueId gradient) {
  if (!activity_.contains(value)) return;
  if (is_shared_weight(value)) gradient = emitter_.emit(OpKind::kLayoutLike, {gradient, value});
  const auto [entry, is_first] = gradients_.try_emplace(value, gradient);
  if (is_first) return;
  const Emitter::Place here = emitter_.place();
  entry->second = emitter_.at({here.ops, here.location, emitter_.local_mesh(value)}, [&] {
    return emitter_.emit(OpKind::kAdd, {entry->second, gradient});
  });
}

// The parts of such a gradient come from different stages, and meet on the weight's own mesh.
bool ReversePass::is_shared_weight(ValueId value) {
  const std::vector<TensorType>& types = emitter_.function().argument_types;
  // The arguments are a function's first values.
  return purpose_ == Purpose::kDistributed && value < types.size() &&
         emitter_.module().shared_meshes.contains(types[value].mesh);
}

ValueId ReversePass::gradient_of(ValueId value) {
  const Emitter::Place here = emitter_.place();
  const std::string name = emitter_.function().values[value].name;
  const std::string own_name = name.empty() ? "" : "d_" + name;
  return emitter_.at({here.ops, here.location, emitter_.local_mesh(value)}, [&] {
    const auto found = gradients_.find(value);
    if (found == gradients_.end()) return emitter_.named(emitter_.filled_like(value, 0), own_name);
    emitter_.named(found->second, own_name);
    if (purpose_ == Purpose::kMeaning || emitter_.local_mesh(value)) return found->second;
    return found->second =
               emitter_.named(emitter_.emit(OpKind::kLayoutLike, {found->second, value}), own_name);
  });
}

void ReversePass::run(std::vector<Op>& ops) {
  for (ptrdiff_t i = std::ssize(ops); i-- > 0;) {
    Op& op = ops[i];
    if (std::ranges::none_of(op.results,
                             [&](ValueId result) { return gradients_.contains(result); }))
      continue;
    if (op.kind == OpKind::kRecv || op.kind == OpKind::kBatch) {
      throw InputError(
          op.location,
          "a gradient reaches this message; put it in a def or plan with a gradient block");
    }
    if (holds_return(op))
      throw InputError(op.location, "a gradient cannot pass through a block with a return");
    std::vector<Op> before;
    emitter_.at({emitter_.place().ops, op.location, op.local_mesh}, [&] {
      if (op.kind == OpKind::kWithGradient) return through_declared_gradient(op);
      if (op.kind == OpKind::kIf) return through_branch(op);
      if (op.kind == OpKind::kAnnotate) return through_annotation(op);
      if (op.kind != OpKind::kFor) return through_plain_op(op);
      before = through_loop(op);
    });
    ops.insert(ops.begin() + i, std::make_move_iterator(before.begin()),
               std::make_move_iterator(before.end()));
  }
}

void ReversePass::through_plain_op(const Op& op) {
  // Going straight to the operand's layout makes a gather's gradient one reduce_scatter.
  const ValueId as_it_is = gradients_.at(op.results[0]);
  if (op.kind == OpKind::kShard || op.kind == OpKind::kUnshard || op.kind == OpKind::kLayoutLike) {
    return accumulate(op.operands[0], as_it_is);
  }
  const ValueId gradient = op.kind == OpKind::kReshard ? as_it_is : gradient_of(op.results[0]);
  for (size_t i = 0; i < op.operands.size(); ++i) {
    if (!activity_.contains(op.operands[i])) continue;
    if (const auto made = operand_gradient(emitter_, op, i, gradient))
      accumulate(op.operands[i], *made);
  }
}

void ReversePass::through_annotation(const Op& op) {
  ValueId gradient = gradient_of(op.results[0]);
  if (const auto* label = op.find<std::string>("gradient_label")) {
    std::vector<NamedAttribute> attributes{{"label", *label}};
    if (const auto* type = op.find<TensorType>("type")) {
      std::get<TensorType>(attributes.emplace_back(NamedAttribute{"type", *type}).value)
          .partials.clear();
    }
    gradient = emitter_.emit(OpKind::kAnnotate, {gradient}, std::move(attributes));
  }
  accumulate(op.operands[0], gradient);
}

void ReversePass::through_declared_gradient(const Op& op) {
  const Region& declared = op.regions[0];
  Cloner copies = cloner();
  for (size_t i = 0; i < op.results.size(); ++i)
    copies.map(declared.arguments[i], gradient_of(op.results[i]));
  for (const Op& step : declared.ops) emitter_.append(copies.op(step));
  for (size_t i = 0; i < declared.yields.size(); ++i) {
    const ValueId input = op.operands[op.results.size() + i];
    const ValueId gradient = copies.value(declared.yields[i]);
    const Form wanted = emitter_.form(input);
    if (emitter_.form(gradient) != wanted) {
      throw InputError(op.location,
                       fmt::format("gradient {} must be {} like its argument, not {}", i + 1,
                                   text_of(wanted), text_of(emitter_.form(gradient))));
    }
    accumulate(input, with_shape_checked(
                          gradient, emitter_.shape_of(input),
                          fmt::format("gradient {} must have the shape of its argument", i + 1)));
  }
}

// The whole tensors of a distributed body are checked in what it means.
ValueId ReversePass::with_shape_checked(ValueId tensor, std::vector<Expr> shape, std::string rule) {
  if (purpose_ == Purpose::kDistributed && !emitter_.place().local_mesh) return tensor;
  return emitter_.with_shape_checked(tensor, std::move(shape), std::move(rule));
}

Cloner ReversePass::cloner() {
  return Cloner([this](ValueId model) {
    const ValueId copy = emitter_.value_like(model);
    if (activity_.contains(model)) activity_.add(copy);
    return copy;
  });
}

Values ReversePass::free_values(const Op& op) const {
  std::set<ValueId> free;
  for (const Region& region : op.regions) free.merge(values_read(region));
  const auto define = [&](const Op& inner) {
    for (const ValueId result : inner.results) free.erase(result);
    for (const Region& region : inner.regions) {
      for (const ValueId argument : region.arguments) free.erase(argument);
    }
  };
  define(op);
  for (const Region& region : op.regions) for_each_op(region, define);
  std::erase_if(free, [&](ValueId value) { return !activity_.contains(value); });
  return {free.begin(), free.end()};
}

void ReversePass::run_again(const Region& region, Cloner& copies,
                            const std::map<size_t, ValueId>& by_yield) {
  std::vector<Op> forward;
  for (const Op& op : region.ops) forward.push_back(copies.op(op));
  drop_labels(forward);
  std::vector<Op> backward;
  const Emitter::Place here = emitter_.place();
  emitter_.at({&backward, here.location, here.local_mesh}, [&] {
    for (const auto& [yield, gradient] : by_yield)
      accumulate(copies.value(region.yields[yield]), gradient);
    run(forward);
  });
  std::ranges::move(forward, back_inserter(*here.ops));
  std::ranges::move(backward, back_inserter(*here.ops));
}

void ReversePass::through_branch(const Op& op) {
  const Values free = free_values(op);
  std::map<size_t, ValueId> by_yield;
  for (size_t i = 0; i < op.results.size(); ++i) {
    if (gradients_.contains(op.results[i])) by_yield[i] = gradient_of(op.results[i]);
  }
  std::vector<Region> regions;
  for (const Region& region : op.regions) {
    regions.push_back(emitter_.region({}, [&] {
      ReversePass inner(emitter_, activity_, purpose_);
      Cloner copies = cloner();
      inner.run_again(region, copies, by_yield);
      Values yields;
      for (const ValueId value : free) yields.push_back(inner.gradient_of(value));
      return yields;
    }));
  }
  const Values results =
      emitter_.emit_structured(OpKind::kIf, {}, op.attributes, std::move(regions));
  for (size_t i = 0; i < free.size(); ++i) accumulate(free[i], results[i]);
}

// For each carried value that the body reads, a result that stacks what it was in each round.
std::vector<std::optional<ValueId>> ReversePass::record_carried(Op& loop, std::vector<Op>& before) {
  Region& body = loop.regions[0];
  const std::set<ValueId> read = values_read(body);
  const Expr start = loop.get<Expr>("start");
  const Expr later_rounds = at_least_zero(loop.get<Expr>("stop") - start - constant_of(1));
  const auto with_leading_dim = [&](ValueId tensor, std::vector<Expr> shape) {
    shape.insert(shape.begin(), constant_of(1));
    return emitter_.reshape(tensor, std::move(shape));
  };
  std::vector<std::optional<ValueId>> records(loop.results.size());
  for (size_t i = 0; i < records.size(); ++i) {
    const ValueId at_top = body.arguments[i + 1];
    const std::string name = emitter_.function().values[at_top].name;
    if (!read.contains(at_top)) continue;
    if (!emitter_.is_tensor(at_top)) {
      throw InputError(
          loop.location,
          fmt::format("a gradient cannot pass through a loop that carries the integer {}; "
                      "compute it from the counter",
                      name));
    }
    const ValueId empty = emitter_.at({&before, loop.location, loop.local_mesh}, [&] {
      const ValueId first = with_leading_dim(loop.operands[i], emitter_.shape_of(loop.operands[i]));
      const ValueId padded =
          emitter_.emit(OpKind::kPad, {first}, {{"dim", constant_of(0)}, {"after", later_rounds}});
      return emitter_.named(padded, name + "_record");
    });
    loop.operands.push_back(empty);
    body.arguments.push_back(emitter_.value_like(empty));
    body.yields.push_back(emitter_.at({&body.ops, loop.location, loop.local_mesh}, [&] {
      std::vector<Expr> first_shape = emitter_.shape_of(body.arguments.back());
      first_shape.erase(first_shape.begin());
      const ValueId steady = with_shape_checked(
          at_top, std::move(first_shape),
          fmt::format("a gradient passes through this loop, so {} must keep its shape", name));
      return emitter_.emit(
          OpKind::kUpdateSlice,
          {body.arguments.back(), with_leading_dim(steady, emitter_.shape_of(at_top))},
          {{"dim", constant_of(0)}, {"start", read_of(body.arguments[0]) - start}});
    }));
    records[i] = loop.results.emplace_back(emitter_.value_like(empty));
  }
  return records;
}

std::vector<Op> ReversePass::through_loop(Op& loop) {
  const Values free = free_values(loop);
  const Region body = loop.regions[0];
  std::vector<size_t> active;
  Values initial;
  for (size_t i = 0; i < loop.results.size(); ++i) {
    if (!activity_.contains(loop.results[i])) continue;
    active.push_back(i);
    initial.push_back(gradient_of(loop.results[i]));
  }
  for (const ValueId value : free)
    initial.push_back(ReversePass(emitter_, activity_, purpose_).gradient_of(value));
  std::vector<Op> before;
  const std::vector<std::optional<ValueId>> records = record_carried(loop, before);

  const Expr start = loop.get<Expr>("start");
  const Expr stop = loop.get<Expr>("stop");
  Values arguments{emitter_.add_value({ValueKind::kInteger, "back"})};
  for (const ValueId value : initial) arguments.push_back(emitter_.value_like(value));
  Region step = emitter_.region(arguments, [&] {
    Cloner copies = cloner();
    const ValueId counter = emitter_.integer(stop - constant_of(1) - read_of(arguments[0]));
    copies.map(body.arguments[0],
               emitter_.named(counter, emitter_.function().values[body.arguments[0]].name));
    for (size_t i = 0; i < records.size(); ++i) {
      if (!records[i]) continue;
      const ValueId at_top = body.arguments[i + 1];
      const ValueId again = emitter_.index(*records[i], 0, read_of(counter) - start);
      copies.map(at_top, emitter_.named(again, emitter_.function().values[at_top].name));
      if (activity_.contains(at_top)) activity_.add(again);
    }
    ReversePass inner(emitter_, activity_, purpose_);
    std::map<size_t, ValueId> by_yield;
    for (size_t i = 0; i < active.size(); ++i) by_yield[active[i]] = arguments[i + 1];
    for (size_t i = 0; i < free.size(); ++i)
      inner.accumulate(free[i], arguments[active.size() + i + 1]);
    inner.run_again(body, copies, by_yield);
    Values yields;
    for (const size_t i : active) {
      yields.push_back(records[i] ? inner.gradient_of(copies.value(body.arguments[i + 1]))
                                  : emitter_.filled_like(by_yield[i], 0));
    }
    for (const ValueId value : free) yields.push_back(inner.gradient_of(value));
    return yields;
  });
  const Values results = emitter_.emit_structured(
      OpKind::kFor, initial, {{"start", constant_of(0)}, {"stop", stop - start}},
      {std::move(step)});
  for (size_t i = 0; i < results.size(); ++i) {
    emitter_.named(results[i], emitter_.function().values[initial[i]].name);
    accumulate(i < active.size() ? loop.operands[active[i]] : free[i - active.size()], results[i]);
  }
  return before;
}

}  // namespace shardproof::expand
