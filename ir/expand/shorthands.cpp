#include "ir/expand/shorthands.h"

#include <fmt/core.h>

namespace shardproof::expand {
namespace {

// A float wins over an integer, then a tensor with dims over a scalar, then the wider dtype.
DType promoted(Form left, Form right) {
  if (is_float(left.dtype) != is_float(right.dtype)) {
    return is_float(left.dtype) ? left.dtype : right.dtype;
  }
  const bool has_bool = left.dtype == DType::kBool || right.dtype == DType::kBool;
  if ((left.dims == 0) != (right.dims == 0) && !has_bool) {
    return left.dims == 0 ? right.dtype : left.dtype;
  }
  if (fits_in(left.dtype, right.dtype)) return right.dtype;
  return fits_in(right.dtype, left.dtype) ? left.dtype : DType::kF32;
}

ValueId infix(Emitter& emitter, OpKind kind, Values operands) {
  if (emitter.is_tensor(operands[0]) && emitter.is_tensor(operands[1])) {
    const Form left = emitter.form(operands[0]);
    const Form right = emitter.form(operands[1]);
    for (ValueId& operand : operands) operand = emitter.cast(operand, promoted(left, right));
    if (left.dims != right.dims) {
      const size_t shorter = left.dims < right.dims ? 0 : 1;
      operands[shorter] =
          emitter.emit(OpKind::kExpandAs, {operands[shorter], operands[1 - shorter]});
    }
  }
  return emitter.emit(kind, std::move(operands));
}

ValueId cast_or_copy(Emitter& emitter, ValueId tensor, DType dtype) {
  return emitter.form(tensor).dtype == dtype ? emitter.copy(tensor) : emitter.cast(tensor, dtype);
}

ValueId unflatten(Emitter& emitter, const Op& op) {
  const ValueId tensor = op.operands[0];
  const auto dim = static_cast<ptrdiff_t>(emitter.dimension(op.get<Expr>("dim"), tensor));
  const auto& parts = op.get<std::vector<Expr>>("shape");
  std::vector<Expr> shape = emitter.shape_of(tensor);
  shape.insert(shape.erase(shape.begin() + dim), parts.begin(), parts.end());
  return emitter.emit(OpKind::kReshape, {tensor},
                      {{"shape", std::move(shape)}, {"unflattened", Expr::constant(dim)}});
}

ValueId flatten(Emitter& emitter, const Op& op) {
  const ValueId tensor = op.operands[0];
  const auto* written = op.find<Expr>("last");
  const size_t first = emitter.dimension(op.get<Expr>("first"), tensor);
  const size_t last = emitter.dimension(written != nullptr ? *written : Expr::constant(-1), tensor);
  if (last < first) {
    throw InputError(op.location, fmt::format("flatten: dim {} comes after dim {}", first, last));
  }
  std::vector<Expr> shape = emitter.shape_of(tensor);
  for (size_t dim = first + 1; dim <= last; ++dim) shape[first] = shape[first] * shape[dim];
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(first) + 1,
              shape.begin() + static_cast<ptrdiff_t>(last) + 1);
  return emitter.reshape(tensor, std::move(shape));
}

}  // namespace

ValueId emit_written_out(Emitter& emitter, Op op) {
  if (op.has("infix")) return infix(emitter, op.kind, op.operands);
  switch (op.kind) {
    case OpKind::kIndex:
      return emitter.index(op.operands[0], emitter.dimension(op.get<Expr>("dim"), op.operands[0]),
                           op.get<Expr>("at"));
    case OpKind::kUnflatten:
      return unflatten(emitter, op);
    case OpKind::kFlatten:
      return flatten(emitter, op);
    case OpKind::kShardAs:
      return emitter.emit(OpKind::kLayoutLike, op.operands);
    case OpKind::kFromLocal:
      // The partitioner does not look into a rank's own code, so it is told what comes out.
      op.attributes.push_back({"dtype", emitter.form(op.operands[0]).dtype});
      return emitter.emit(op.kind, std::move(op.operands), std::move(op.attributes));
    case OpKind::kCastAs:
      return cast_or_copy(emitter, op.operands[0], emitter.form(op.operands[1]).dtype);
    case OpKind::kWiden:
      return cast_or_copy(emitter, op.operands[0], widened(emitter.form(op.operands[0]).dtype));
    default:
      return emitter.emit(op.kind, std::move(op.operands), std::move(op.attributes));
  }
}

DType widened(DType dtype) {
  return dtype == DType::kBF16 || dtype == DType::kF16 ? DType::kF32 : dtype;
}

}  // namespace shardproof::expand
