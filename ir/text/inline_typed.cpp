#include "ir/text/inline_typed.h"

#include <algorithm>

#include "ir/text/inline_local.h"
#include "ir/text/lower_type.h"

namespace shardproof::text {
namespace {

using syntax::FunctionKind;
using syntax::Node;
using Values = std::vector<ValueId>;

TensorType without_partials(TensorType type) {
  type.partials.clear();
  return type;
}

// The `where` clause of the context's function, after that of the func which it implements.
std::vector<Expr> conditions_of(const BodyContext& context) {
  std::vector<Expr> conditions;
  const auto add_clause = [&](const syntax::Function& function) {
    if (!function.where) return;
    std::ranges::move(ExprLowering(context.file.globals, Place::kSizes).conjuncts(*function.where),
                      back_inserter(conditions));
  };
  if (const std::optional<syntax::Name>& name = context.written.implements) {
    const auto spec = context.unit.by_name.find(name->text);
    if (spec != context.unit.by_name.end()) add_clause(*spec->second);
  }
  add_clause(context.written);
  return conditions;
}

class TypedCall {
 public:
  TypedCall(CallLowering& caller, const BodyContext& context, const Node& call)
      : caller_(caller), context_(context), callee_(context.written), call_(call) {
    const Globals& globals = context.file.globals;
    for (const syntax::Argument& argument : callee_.arguments)
      arguments_.push_back(lower_type(argument.type, globals));
    for (const syntax::Type& result : callee_.results)
      results_.push_back(lower_type(result, globals));
  }

  Values lower(const Values& given) {
    if (callee_.kind == FunctionKind::kFunc) {
      return typed(OpKind::kReshard, body(typed(OpKind::kReshard, given, arguments_)).results,
                   results_);
    }
    if (caller_.context().view == View::kPlan) {
      const Values shards = typed(OpKind::kAnnotate, given, arguments_);
      return typed(OpKind::kAnnotate, with_declared_gradient(caller_, body(shards), shards),
                   results_);
    }
    const Values whole = labelled(
        typed(OpKind::kReshard, given, arguments_), arguments_, "gradient_label", [&](size_t i) {
          return fmt::format("the gradient of {} in {}", callee_.arguments[i].name.text,
                             callee_.name.text);
        });
    const Values made =
        context_.purpose == expand::Purpose::kMeaning ? claimed(whole) : on_each_rank(whole);
    return labelled(made, results_, "label",
                    [&](size_t i) { return result_label(callee_.name.text, i, results_.size()); });
  }

 private:
  std::vector<Op>& ops() { return caller_.position().region->ops; }

  Values typed(OpKind kind, Values values, const std::vector<TensorType>& types,
               std::optional<Location> location = {}) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = caller_.emit(
          {kind, location.value_or(call_.location), {values[i]}, {}, {{"type", types[i]}}});
    }
    return values;
  }

  Values labelled(Values values, const std::vector<TensorType>& types, std::string_view attribute,
                  const std::function<std::string(size_t)>& label) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = caller_.emit({OpKind::kAnnotate,
                                call_.location,
                                {values[i]},
                                {},
                                {{"type", types[i]}, {attribute, label(i)}}});
    }
    return values;
  }

  Inlined body(const Values& values) {
    std::vector<Passed> passed;
    for (size_t i = 0; i < values.size(); ++i)
      passed.push_back({callee_.arguments[i].name, values[i]});
    Inlined inlined = lower_called(callee_, context_, caller_.position(), passed);
    if (inlined.results.size() != results_.size()) {
      fail(inlined.returned_at, "{} is called, so it must end by returning its {}",
           quoted(callee_.name.text), counted(results_.size(), "result"));
    }
    return inlined;
  }

  Values claimed(Values values) {
    if (callee_.implements) {
      const auto spec = context_.unit.by_name.find(callee_.implements->text);
      if (spec == context_.unit.by_name.end() || spec->second->kind != FunctionKind::kFunc ||
          spec->second->arguments.size() != values.size()) {
        fail(call_.location, "{} does not implement a func of its own signature",
             quoted(callee_.name.text));
      }
      for (const BodyContext* outer = &context_; outer != nullptr; outer = outer->caller) {
        if (&outer->written == spec->second)
          fail(call_.location, "a func cannot call a plan that implements it");
      }
      const BodyContext inner{context_.file,    context_.function, context_.unit, View::kFunc,
                              context_.purpose, *spec->second,     &context_};
      values = TypedCall(caller_, inner, call_).lower(values);
    }
    if (values.size() != results_.size()) {
      fail(call_.location, "{} does not have the results that it claims",
           quoted(callee_.name.text));
    }
    return typed(OpKind::kReshard, values, results_);
  }

  size_t own_mesh() const {
    for (const std::vector<TensorType>* types : {&arguments_, &results_}) {
      for (const TensorType& type : *types) {
        if (type.mesh != results_[0].mesh)
          fail(type.location, "a plan that a func calls must have all its types on one mesh");
      }
    }
    return results_[0].mesh;
  }

  Values on_each_rank(const Values& whole) {
    const size_t first = ops().size();
    Inlined inlined = body(typed(OpKind::kToLocal, whole, arguments_));
    mark_local(std::span(ops()).subspan(first), own_mesh());
    inlined.results = typed(OpKind::kFromLocal, inlined.results, results_, inlined.returned_at);
    if (inlined.gradient) make_global(*inlined.gradient, inlined.gradient_returned_at);
    return with_declared_gradient(caller_, std::move(inlined), whole);
  }

  // A gradient block works on shards, each in the layout of its tensor but with nothing partial.
  void make_global(Region& gradient, Location returned_at) {
    const Location location = callee_.body.back().location;
    std::vector<Op> entry;
    for (size_t i = 0; i < gradient.arguments.size(); ++i) {
      const ValueId shard =
          std::exchange(gradient.arguments[i], context_.function.add_value(ValueKind::kTensor));
      entry.push_back({OpKind::kToLocal,
                       location,
                       {gradient.arguments[i]},
                       {shard},
                       {{"type", without_partials(results_[i])}}});
    }
    gradient.ops.insert(gradient.ops.begin(), entry.begin(), entry.end());
    mark_local(gradient.ops, own_mesh());
    std::vector<TensorType> types = arguments_;
    std::erase_if(types, [](const TensorType& type) { return !is_float(type.dtype); });
    for (size_t i = 0; i < std::min(gradient.yields.size(), types.size()); ++i) {
      const ValueId shard =
          std::exchange(gradient.yields[i], context_.function.add_value(ValueKind::kTensor));
      gradient.ops.push_back({OpKind::kFromLocal,
                              returned_at,
                              {shard},
                              {gradient.yields[i]},
                              {{"type", without_partials(types[i])}}});
    }
  }

  CallLowering& caller_;
  const BodyContext& context_;
  const syntax::Function& callee_;
  const Node& call_;
  std::vector<TensorType> arguments_;
  std::vector<TensorType> results_;
};

}  // namespace

Values inline_typed(CallLowering& caller, BodyContext context, const Node& call) {
  const syntax::Function& callee = context.written;
  if (callee.kind != FunctionKind::kFunc && callee.kind != FunctionKind::kPlan) {
    fail(call.location, "{} is a training step, which nothing can call", quoted(call.text));
  }
  if (callee.kind == FunctionKind::kFunc && context.view == View::kPlan) {
    fail(call.location, "{} is a func, on whole tensors; a plan calls defs and plans",
         quoted(call.text));
  }
  if (call.children.size() != callee.arguments.size()) {
    fail(call.location, "{} takes {}, but has {}", call.text,
         counted(callee.arguments.size(), "argument"), call.children.size());
  }
  Values given;
  for (const Node& node : call.children) {
    if (node.kind == syntax::NodeKind::kKeyword)
      fail(node.location, "{} takes no keywords", call.text);
    given.push_back(caller.tensor(node));
  }
  const std::vector<Expr> conditions = conditions_of(context);
  FileContext& file = context.file;
  for (const Expr& condition : conditions)
    file.call_conditions.push_back({condition, callee.name.text, call.location, file.guards});
  // The callee's own calls may rely on them.
  const GuardScope guards(file);
  file.guards.insert(file.guards.end(), conditions.begin(), conditions.end());
  context.view = callee.is_plan() ? View::kPlan : View::kFunc;
  return TypedCall(caller, context, call).lower(given);
}

std::string result_label(std::string_view function, size_t index, size_t count) {
  return count == 1 ? fmt::format("the result of {}", function)
                    : fmt::format("result {} of {}", index, function);
}

Values with_declared_gradient(CallLowering& caller, Inlined inlined, const Values& arguments) {
  if (!inlined.gradient) return inlined.results;
  Op op{.kind = OpKind::kWithGradient,
        .location = inlined.gradient_returned_at,
        .operands = inlined.results,
        .regions = {std::move(*inlined.gradient)}};
  op.operands.insert(op.operands.end(), arguments.begin(), arguments.end());
  for (size_t i = 0; i < inlined.results.size(); ++i)
    op.results.push_back(caller.context().function.add_value(ValueKind::kTensor));
  return caller.position().region->ops.emplace_back(std::move(op)).results;
}

}  // namespace shardproof::text
