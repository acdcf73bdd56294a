#include "verify/proof/tracer.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/ops/op_def.h"

namespace shardproof::proof {
namespace {

// Arithmetic is followed by recursion; moves, however many, are not.
constexpr int kMostNestedArithmetic = 3000;
constexpr int64_t kMostValuesOfAFactor = 1024;
constexpr size_t kMostKnownReshapes = 8;

class DepthGuard {
 public:
  explicit DepthGuard(int& depth) : depth_(depth) {
    if (depth_ >= kMostNestedArithmetic)
      throw TooComplex("the plan's arithmetic is nested too deep");
    ++depth_;
  }
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;
  ~DepthGuard() { --depth_; }

 private:
  int& depth_;
};

ReduceOp as_reduction(OpKind kind) {
  if (kind == OpKind::kAdd) return ReduceOp::kSum;
  if (kind == OpKind::kMul) return ReduceOp::kProd;
  return kind == OpKind::kMaximum ? ReduceOp::kMax : ReduceOp::kMin;
}

bool is_concat_along(const Tensor& tensor, size_t dim) {
  return tensor.origin == Tensor::Origin::kCall && tensor.call.op->kind == OpKind::kConcat &&
         tensor.call.dim == dim;
}

Traced junk(DType dtype) { return {{Form::Kind::kJunk}, Lineage::of_constant(dtype)}; }

}  // namespace

Traced Tracer::element(const Tensor& tensor, Index index) {
  const DepthGuard guard(depth_);
  inquiry_.deadline().check();
  const Tensor* current = &tensor;
  while (const Tensor* source = moved_from(*current, index)) current = source;
  return made_by(*current, std::move(index));
}

// If the element is a copy of another, returns that one's tensor and changes `index` to its index.
const Tensor* Tracer::moved_from(const Tensor& tensor, Index& index) {
  if (tensor.origin == Tensor::Origin::kChoice) {
    return tensor.operands[paths_.decide(tensor.condition) ? 0 : 1];
  }
  if (tensor.origin != Tensor::Origin::kCall) return nullptr;
  const Call& call = tensor.call;
  const Tensor* operand = tensor.operands.empty() ? nullptr : tensor.operands[0];
  switch (call.op->kind) {
    case OpKind::kSlice:
      index[call.dim] = index[call.dim] + call.offset;
      return operand;
    case OpKind::kPad:
      index[call.dim] = index[call.dim] - call.offset;
      return paths_.decide(less_equal(0, index[call.dim])) &&
                     paths_.decide(less(index[call.dim], operand->type().shape[call.dim]))
                 ? operand
                 : nullptr;
    case OpKind::kConcat:
      return concatenated_from(shortest_prefix(tensor, index[call.dim]), index);
    case OpKind::kUpdateSlice: {
      const Term within_piece = index[call.dim] - call.offset;
      const bool is_replaced =
          paths_.decide(less_equal(0, within_piece)) &&
          paths_.decide(less(within_piece, tensor.operands[1]->type().shape[call.dim]));
      if (is_replaced) index[call.dim] = within_piece;
      return tensor.operands[is_replaced ? 1 : 0];
    }
    case OpKind::kReshape:
      index = reshaped(index, call.result.shape, operand->type().shape);
      return operand;
    case OpKind::kTranspose: {
      const Index permuted = index;
      for (size_t dim = 0; dim < index.size(); ++dim) index[call.perm[dim]] = permuted[dim];
      return operand;
    }
    case OpKind::kAllGather:
      return gathered_from(tensor, index);
    case OpKind::kAllToAll: {
      const Tensor* source = gathered_from(tensor, index);
      const Term piece = floor_div(operand->type().shape[call.split_dim], call.group.size);
      index[call.split_dim] = index[call.split_dim] + call.group.own_index * piece;
      return source;
    }
    case OpKind::kBroadcast:
      return world_.member(tensor, call.root_index).operands[0];
    case OpKind::kShift:
      return world_.member(tensor, floor_mod(call.group.own_index - call.offset, call.group.size))
          .operands[0];
    case OpKind::kRecv:
    case OpKind::kPermute:
      return call.source ? &world_.sent_for(tensor) : nullptr;
    default:
      return nullptr;
  }
}

// An index that equals an earlier one gets that one's digits. The solver could hardly tell that two
// quotients by a size are equal, and a plan and its func often flatten alike.
Index Tracer::reshaped(const Index& index, const Shape& from, const Shape& to) {
  if (std::ranges::all_of(to, &Term::is_number)) return reshape_index(paths_, index, from, to);
  while (!reshapes_.empty() && !paths_.is_live(reshapes_.back().stamp)) reshapes_.pop_back();
  const auto same = [&](Term left, Term right) { return paths_.proves_easily(equal(left, right)); };
  for (const KnownReshape& known : reshapes_) {
    if (known.from == from && known.to == to && std::ranges::equal(known.index, index, same))
      return known.digits;
  }
  Index digits = reshape_index(paths_, index, from, to);
  if (reshapes_.size() < kMostKnownReshapes)
    reshapes_.push_back({paths_.stamp(), from, to, index, digits});
  return digits;
}

const Tensor* Tracer::gathered_from(const Tensor& collective, Index& index) {
  const Call& call = collective.call;
  const Term length = floor_div(call.result.shape[call.dim], call.group.size);
  const Digits digits = world_.lists_ranks()
                            ? split_by_cases(paths_, index[call.dim], length, call.group.size)
                            : split_by_division(paths_, index[call.dim], length, call.group.size);
  index[call.dim] = digits.offset;
  return world_.member(collective, digits.piece).operands[0];
}

// A loop that appends makes a chain of concats. Halving it keeps the path's facts few.
const Tensor& Tracer::shortest_prefix(const Tensor& concat, Term along) {
  const size_t dim = concat.call.dim;
  std::vector<const Tensor*> chain;
  for (const Tensor* link = &concat; is_concat_along(*link, dim); link = link->operands[0]) {
    chain.push_back(link);
  }
  size_t holds = 0;
  for (size_t too_short = chain.size(); too_short - holds > 1;) {
    const size_t middle = holds + (too_short - holds) / 2;
    (paths_.decide(less(along, chain[middle]->type().shape[dim])) ? holds : too_short) = middle;
  }
  return *chain[holds];
}

const Tensor* Tracer::concatenated_from(const Tensor& tensor, Index& index) {
  Term& along = index[tensor.call.dim];
  for (size_t i = 0; i + 1 < tensor.operands.size(); ++i) {
    const Term length = tensor.operands[i]->type().shape[tensor.call.dim];
    if (paths_.decide(less(along, length))) return tensor.operands[i];
    along = along - length;
  }
  return tensor.operands.back();
}

Traced Tracer::made_by(const Tensor& tensor, Index index) {
  if (tensor.origin == Tensor::Origin::kShard) return shard_element(tensor, std::move(index));
  if (tensor.origin == Tensor::Origin::kWhole) return global_element(tensor.index, index);
  const Call& call = tensor.call;
  const OpKind kind = call.op->kind;
  if (kind == OpKind::kEmpty) return junk(call.result.dtype);
  if (kind == OpKind::kPad || kind == OpKind::kFull) return scalar(call.scalar, call.result.dtype);
  if (kind == OpKind::kPermute) return scalar({.integer = 0}, call.result.dtype);

  const Tensor* maker = &tensor;
  if (kind == OpKind::kReduceScatter) {
    index[call.dim] = index[call.dim] + call.group.own_index * call.result.shape[call.dim];
  }
  // The members of a reduction share one result, which is remembered under the first.
  if (kind == OpKind::kReduceScatter || kind == OpKind::kAllReduce)
    maker = &world_.member(tensor, 0);
  std::vector<int64_t> key{reinterpret_cast<intptr_t>(maker)};
  for (const Term digit : index) append_key(key, digit);
  KnownElement& known = elements_[key];
  if (!paths_.is_live(known.stamp)) {
    known.value = computed_by(*maker, index);
    known.stamp = paths_.stamp();
  }
  return known.value;
}

Traced Tracer::computed_by(const Tensor& tensor, const Index& index) {
  switch (tensor.call.op->kind) {
    case OpKind::kAllReduce:
    case OpKind::kReduceScatter:
      return reduction(tensor, index);
    case OpKind::kCast:
    case OpKind::kReshard: {
      const Tensor& operand = *tensor.operands[0];
      return cast(element(operand, index), operand.type().dtype, tensor.type().dtype);
    }
    case OpKind::kAdd:
    case OpKind::kSub:
    case OpKind::kMul:
    case OpKind::kDiv:
    case OpKind::kMaximum:
    case OpKind::kMinimum:
      return binary(tensor, index);
    default:
      inquiry_.abandon(
          tensor.call.op->location,
          fmt::format(
              "the checker has no rule for the values of {}; `run` and `parity` compare them",
              op_def(tensor.call.op->kind).name));
  }
}

Traced Tracer::cast(Traced value, DType from, DType to) {
  if (!value.lineage.survives_cast(from, to, judged_)) {
    return {arithmetic_.cast(value.form, from, to), value.lineage.narrowed(to)};
  }
  // An integer must still wrap to its own width.
  return {is_float(from) ? value.form : arithmetic_.cast(value.form, from, to), value.lineage};
}

Traced Tracer::reduce(ReduceOp op, const std::vector<Traced>& operands, DType dtype) {
  std::vector<Form> forms{operands[0].form};
  Lineage lineage = operands[0].lineage;
  for (size_t i = 1; i < operands.size(); ++i) {
    forms.push_back(operands[i].form);
    lineage =
        lineage.combined(operands[i].lineage, dtype, op == ReduceOp::kMax || op == ReduceOp::kMin);
  }
  return {arithmetic_.reduce(op, forms, dtype), lineage};
}

Traced Tracer::reduction(const Tensor& collective, const Index& index) {
  std::vector<Traced> addends;
  for (int64_t member = 0; member < collective.call.group.size; ++member) {
    addends.push_back(element(*world_.member(collective, member).operands[0], index));
  }
  return reduce(collective.call.reduce, addends, collective.type().dtype);
}

Traced Tracer::binary(const Tensor& tensor, const Index& index) {
  const Call& call = tensor.call;
  const DType dtype = call.result.dtype;
  const OpKind kind = call.op->kind;
  const Traced left = call.scalar_operand == 0 ? scalar(call.scalar, dtype)
                                               : element(*tensor.operands.front(), index);
  if (kind == OpKind::kDiv && call.scalar_operand == 1 && call.scalar.literal == nullptr &&
      is_float(dtype)) {
    const Term divisor = few_valued(call.scalar.integer);
    return {arithmetic_.divide_by_integer(left.form, paths_.decide(equal(divisor, 0)) ? 0 : divisor,
                                          dtype),
            left.lineage.combined(Lineage::of_constant(dtype), dtype, false)};
  }
  const Traced right = call.scalar_operand == 1 ? scalar(call.scalar, dtype)
                                                : element(*tensor.operands.back(), index);
  const Lineage lineage = left.lineage.combined(right.lineage, dtype, false);
  if (kind == OpKind::kDiv) return {arithmetic_.divide(left.form, right.form, dtype), lineage};
  if (kind == OpKind::kSub) return {arithmetic_.subtract(left.form, right.form, dtype), lineage};
  return reduce(as_reduction(kind), {left, right}, dtype);
}

Traced Tracer::scalar(const Scalar& value, DType dtype) {
  return {value.literal != nullptr ? arithmetic_.number(*value.literal, dtype)
                                   : arithmetic_.integer(few_valued(value.integer), dtype),
          Lineage::of_constant(dtype)};
}

// A coordinate or a mask is taken value by value. A size stays a symbol.
Term Tracer::few_valued(Term term) {
  return bounds(term).has_at_most(kMostValuesOfAFactor) ? paths_.pick(term) : term;
}

Traced Tracer::shard_element(const Tensor& tensor, Index index) {
  for (size_t dim = 0; dim < index.size(); ++dim) {
    const DimShard& held = tensor.shard.dims[dim];
    const Digits digits = held.runs <= kFewRuns
                              ? split_by_cases(paths_, index[dim], held.length, held.runs)
                              : split_by_division(paths_, index[dim], held.length, held.runs);
    if (held.filled != held.length && !paths_.decide(less(digits.offset, held.filled))) {
      return junk(tensor.type().dtype);
    }
    index[dim] = held.global(digits.piece, digits.offset);
  }
  const int64_t addend = paths_.pick(tensor.shard.addend);
  return input(tensor.index, addend, canonical(tensor.index, index));
}

Traced Tracer::global_element(size_t argument, const Index& index) {
  const TensorType& type = inquiry_.function().argument_types[argument];
  const Index known = canonical(argument, index);
  std::vector<Traced> addends(inquiry_.module().meshes[type.mesh].extent(type.partial_axes()));
  for (size_t i = 0; i < addends.size(); ++i)
    addends[i] = input(argument, static_cast<int64_t>(i), known);
  return reduce_addends(type, std::move(addends));
}

Traced Tracer::reduce_addends(const TensorType& type, std::vector<Traced> addends) {
  for (const Partial& partial : type.partials) {
    const size_t count = inquiry_.module().meshes[type.mesh].extent(partial.axis);
    const size_t lines = addends.size() / count;
    std::vector<Traced> line(count);
    for (size_t i = 0; i < lines; ++i) {
      for (size_t j = 0; j < count; ++j) line[j] = addends[j * lines + i];
      addends[i] = reduce(partial.op, line, type.dtype);
    }
    addends.resize(lines);
  }
  return addends[0];
}

Traced Tracer::input(size_t argument, int64_t addend, const Index& canonical_index) {
  std::vector<int64_t> key{static_cast<int64_t>(argument), addend};
  for (const Term digit : canonical_index) append_key(key, digit);
  const DType dtype = inquiry_.function().argument_types[argument].dtype;
  return {arithmetic_.input(dtype, std::move(key)), Lineage::of_input(dtype)};
}

// One spelling for all equal indices of an argument on this path, so that equal elements are one
// symbol. Where two indices may differ, the path splits, and the case that they do is a lead.
Index Tracer::canonical(size_t argument, const Index& index) {
  while (!indices_.empty() && !paths_.is_live(indices_.back().stamp)) indices_.pop_back();
  for (const KnownIndex& known : indices_) {
    const auto same = [&](Term left, Term right) { return paths_.decide(equal(left, right)); };
    if (known.argument == argument && std::ranges::equal(known.index, index, same))
      return known.index;
  }
  indices_.push_back({paths_.stamp(), argument, index});
  return index;
}

}  // namespace shardproof::proof
