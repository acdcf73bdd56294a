#include "ir/expand/autodiff.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ir/dead_code.h"
#include "ir/expand/grad_targets.h"
#include "ir/expand/reverse_pass.h"
#include "ir/ops/op_def.h"

namespace shardproof::expand {
namespace {

void require_differentiable(Emitter& emitter, const Op& grad) {
  const Form loss = emitter.form(grad.operands[0]);
  if (loss.dims > 0) {
    throw InputError(grad.location,
                     fmt::format("grad needs a scalar, not a tensor of {} dims", loss.dims));
  }
  for (const ValueId value : grad.operands) {
    if (is_float(emitter.form(value).dtype)) continue;
    throw InputError(grad.location,
                     fmt::format("grad needs floats, not {}", name_of(emitter.form(value).dtype)));
  }
}

// A gradient that has reached a value from outside the block would be lost there.
void require_complete(Emitter& emitter, const Op& grad, const std::vector<Op>& block,
                      const ReversePass& pass) {
  std::set<ValueId> passed(grad.operands.begin() + 1, grad.operands.end());
  for (const Op& op : block) passed.insert(op.results.begin(), op.results.end());
  for (const auto& [value, gradient] : pass.gradients()) {
    if (passed.contains(value)) continue;
    throw InputError(
        grad.location,
        fmt::format("grad follows only its own block, but {} comes from outside it and depends on "
                    "what the gradient is taken for",
                    emitter.function().values[value].name));
  }
}

class Differentiator {
 public:
  Differentiator(Emitter& emitter, Purpose purpose) : emitter_(emitter), purpose_(purpose) {}

  // In program order, so that a later grad finds plain ops where an earlier one stood.
  void replace_grads(Region& region, const Op* owner = nullptr) {
    blocks_.push_back({owner, &region});
    for (size_t i = 0; i < region.ops.size();) {
      if (region.ops[i].kind == OpKind::kGrad) {
        i = replace(region, static_cast<ptrdiff_t>(i));
        continue;
      }
      Op& op = region.ops[i++];
      for (Region& inner : op.regions) replace_grads(inner, &op);
    }
    blocks_.pop_back();
  }

 private:
  // Returns the index of the op that followed the grad.
  size_t replace(Region& region, ptrdiff_t at) {
    const Op grad = region.ops[at];
    require_traceable_targets(emitter_, grad, blocks_);
    Activity activity(emitter_);
    for (size_t i = 1; i < grad.operands.size(); ++i) activity.add(grad.operands[i]);
    activity.spread(emitter_.function().body.ops);
    const Region rest{{}, {region.ops.begin() + at + 1, region.ops.end()}, region.yields};
    region.ops.resize(at);
    std::vector<Op> backward;
    Cloner renamed;
    emitter_.at({&backward, grad.location, grad.local_mesh}, [&] {
      require_differentiable(emitter_, grad);
      ReversePass pass(emitter_, activity, purpose_);
      pass.accumulate(grad.operands[0], emitter_.filled_like(grad.operands[0], 1));
      pass.run(region.ops);
      require_complete(emitter_, grad, region.ops, pass);
      for (size_t i = 0; i < grad.results.size(); ++i) {
        renamed.map(grad.results[i], pass.gradient_of(grad.operands[i + 1]));
      }
    });
    for (Op& op : backward) op.is_backward = true;
    std::ranges::move(backward, back_inserter(region.ops));
    const size_t next = region.ops.size();
    Region after = renamed.region(rest);
    std::ranges::move(after.ops, back_inserter(region.ops));
    region.yields = after.yields;
    return next;
  }

  Emitter& emitter_;
  Purpose purpose_;
  // Those that hold the op at hand.
  std::vector<Block> blocks_;
};

void drop_declared_gradients(Region& region, Cloner& renamed) {
  for (Op& op : region.ops) {
    for (size_t i = 0; op.kind == OpKind::kWithGradient && i < op.results.size(); ++i) {
      renamed.map(op.results[i], renamed.value(op.operands[i]));
    }
    for (Region& inner : op.regions) drop_declared_gradients(inner, renamed);
  }
  std::erase_if(region.ops, [](const Op& op) { return op.kind == OpKind::kWithGradient; });
}

}  // namespace

void differentiate(Emitter& emitter, Purpose purpose) {
  Function& function = emitter.function();
  const size_t written_values = function.values.size();
  Differentiator(emitter, purpose).replace_grads(function.body);
  Cloner renamed;
  drop_declared_gradients(function.body, renamed);
  function.body = renamed.region(function.body);
  // An op that the user wrote stays even if it is unused, since it may be at fault.
  remove_dead_code(function, [&](const Op& op) {
    if (op.kind == OpKind::kLet && op.get<Expr>("value")->kind == ExprKind::kConstant) return false;
    return op.results.empty() || op.results[0] < written_values || op.has("label") ||
           communicates(op.kind);
  });
}

}  // namespace shardproof::expand
