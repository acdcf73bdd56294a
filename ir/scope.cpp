#include "ir/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "ir/arith/checked.h"
#include "ir/arith/table.h"

namespace shardproof {
namespace {

bool is_division(ExprKind kind) {
  return kind == ExprKind::kDiv || kind == ExprKind::kMod || kind == ExprKind::kCeilDiv;
}

// Whether evaluation has a condition of its own, which an operand to its left may be guarding.
bool can_fail(const Expr& expr) {
  bool fails = false;
  for_each_node(expr, [&](const ExprNode& node) {
    if (is_division(node.kind)) {
      const ExprNode& divisor = *node.operands[1];
      fails |= (divisor.kind != ExprKind::kConstant && divisor.kind != ExprKind::kExtent) ||
               divisor.number == 0;
    }
    fails |= node.kind == ExprKind::kValue || node.kind == ExprKind::kCoord ||
             node.kind == ExprKind::kRankAt || node.kind == ExprKind::kDim ||
             node.kind == ExprKind::kLookup;
  });
  return fails;
}

[[noreturn]] void outside_a_body() {
  throw std::logic_error("only a function body has ranks and values");
}

}  // namespace

Term Scope::integer(const Expr& expr) {
  try {
    const Term value = evaluate(*expr);
    require_64_bits(value, expr->location);
    return value;
  } catch (const checked::Overflow&) {
    throw overflow_error(expr->location);
  }
}

Formula Scope::condition(const Expr& expr) {
  try {
    return test(*expr);
  } catch (const checked::Overflow&) {
    throw overflow_error(expr->location);
  }
}

LocalType Scope::global_type(const TensorType& type) {
  LocalType global{.dtype = type.dtype};
  global.shape.reserve(type.dims.size());
  for (const Dimension& dim : type.dims) global.shape.push_back(integer(dim.extent));
  return global;
}

Shard Scope::shard(const TensorType& type, Term position) {
  try {
    return shard_at(type, global_type(type).shape, module_.meshes[type.mesh], position);
  } catch (const checked::Overflow&) {
    throw overflow_error(type.location);
  }
}

Term Scope::position_within(size_t mesh, Location location) {
  const Term place = position(mesh);
  require(less_equal(0, place), location, [&] {
    return fmt::format("rank {} is not in mesh {}, so it has no place along its axes",
                       to_string(rank()), module_.meshes[mesh].name());
  });
  return place;
}

size_t Scope::dimension(const Expr& expr, const LocalType& type, Location location) {
  const auto count = static_cast<int64_t>(type.shape.size());
  const Term index = integer(expr);
  require(less_equal(-count, index) & less(index, count), location,
          [&] { return fmt::format("{} has no dim {}", to_string(type), to_string(index)); });
  const int64_t picked = pick(index, location);
  // Checked again as a number, since a scope may put off the proof of what it was obliged to.
  require(-count <= picked && picked < count, location, [] { return "no such dim"; });
  return picked < 0 ? picked + count : picked;
}

Term Scope::rank() { outside_a_body(); }
Term Scope::position(size_t /*mesh*/) { outside_a_body(); }
Term Scope::integer_value(ValueId /*value*/, Location /*use*/) { outside_a_body(); }
std::optional<Scalar> Scope::scalar_value(ValueId /*value*/, Location /*use*/) { outside_a_body(); }
const LocalType& Scope::type_of(ValueId /*value*/, Location /*use*/) { outside_a_body(); }

void Scope::oblige(Formula /*holds*/, Location /*location*/) {
  throw std::logic_error("a scope of numbers met a variable");
}

bool Scope::decide(Formula formula, Location location) {
  if (formula.predicate() != nullptr) Scope::oblige(formula, location);
  return formula.is_true();
}

int64_t Scope::pick(Term term, Location /*location*/) { return term.number(); }

Formula Scope::same_element_count(const Shape& one, const Shape& other) {
  return equal(element_count(one), element_count(other));
}

InputError Scope::overflow_error(Location location) {
  return {location, checked::Overflow().what()};
}

Term Scope::evaluate(const ExprNode& node) {
  const auto binary = [&](Term (*apply)(Term, Term)) {
    const Term left = integer(node.operands[0]);
    return apply(left, integer(node.operands[1]));
  };
  switch (node.kind) {
    case ExprKind::kConstant:
    case ExprKind::kExtent:
      return node.number;
    case ExprKind::kSize:
      return size(node.number);
    case ExprKind::kValue:
      return integer_value(static_cast<ValueId>(node.number), node.location);
    case ExprKind::kRank:
      return rank();
    case ExprKind::kCoord:
      return module_.meshes[node.axes.mesh].coordinate(
          position_within(node.axes.mesh, node.location), node.axes.axes[0]);
    case ExprKind::kRankAt:
      return rank_at(node);
    case ExprKind::kDim: {
      const LocalType& type = type_of(static_cast<ValueId>(node.number), node.location);
      return type.shape[dimension(node.operands[0], type, node.location)];
    }
    case ExprKind::kAdd:
      return binary(operator+);
    case ExprKind::kSub:
      return binary(operator-);
    case ExprKind::kMul:
      return multiply(node);
    case ExprKind::kMin:
      return binary(min);
    case ExprKind::kMax:
      return binary(max);
    case ExprKind::kDiv:
    case ExprKind::kMod:
    case ExprKind::kCeilDiv:
      return divide(node);
    case ExprKind::kLookup:
      return look_up(node);
    default:
      throw std::logic_error("a condition stands where an integer belongs");
  }
}

Formula Scope::test(const ExprNode& node) {
  const auto compare = [&](Formula (*apply)(Term, Term)) {
    const Term left = integer(node.operands[0]);
    return apply(left, integer(node.operands[1]));
  };
  switch (node.kind) {
    case ExprKind::kEqual:
      return compare_equal(node);
    case ExprKind::kNotEqual:
      return !compare_equal(node);
    case ExprKind::kLess:
      return compare(less);
    case ExprKind::kLessEqual:
      return compare(less_equal);
    case ExprKind::kGreater:
      return !compare(less_equal);
    case ExprKind::kGreaterEqual:
      return !compare(less);
    case ExprKind::kInList: {
      const Term item = integer(node.operands[0]);
      std::vector<Formula> matches;
      for (size_t i = 1; i < node.operands.size(); ++i) {
        matches.push_back(equal(item, integer(node.operands[i])));
      }
      return any_of(std::move(matches));
    }
    case ExprKind::kInMesh:
      return in_mesh(node);
    case ExprKind::kNot:
      return !condition(node.operands[0]);
    case ExprKind::kAnd:
    case ExprKind::kOr:
      return short_circuit(node);
    default:
      throw std::logic_error("an integer stands where a condition belongs");
  }
}

Term Scope::multiply(const ExprNode& node) {
  Term left = integer(node.operands[0]);
  Term right = integer(node.operands[1]);
  if (!right.is_number()) left = as_factor(left);
  if (!left.is_number()) right = as_factor(right);
  return left * right;
}

Term Scope::divisor_of(const ExprNode& node) {
  const Term divisor = integer(node.operands[1]);
  require(!equal(divisor, 0), node.location, [] { return "division by zero"; });
  return divisor;
}

Term Scope::divide(const ExprNode& node) {
  const Term dividend = integer(node.operands[0]);
  const Term divisor = divisor_of(node);
  if (node.kind == ExprKind::kDiv) return floor_div(dividend, divisor);
  return node.kind == ExprKind::kMod ? floor_mod(dividend, divisor) : ceil_div(dividend, divisor);
}

Term Scope::look_up(const ExprNode& node) {
  const auto count = static_cast<int64_t>(node.operands.size()) - 1;
  Term index = integer(node.operands[0]);
  const auto require_inside = [&] {
    require(within(index, count), node.location, [&] {
      return fmt::format("index {} is outside a table of {} entries", to_string(index), count);
    });
  };
  require_inside();
  if (index.is_number() || std::any_of(node.operands.begin() + 1, node.operands.end(), can_fail)) {
    index = pick(index, node.location);
    require_inside();
    return integer(node.operands[1 + index.number()]);
  }
  Table table;
  for (int64_t i = 0; i < count; ++i) table.append(i, integer(node.operands[1 + i]));
  return table.at(index);
}

Term Scope::rank_at(const ExprNode& node) {
  const Mesh& mesh = module_.meshes[node.axes.mesh];
  Term place = position_within(node.axes.mesh, node.location);
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const size_t axis = node.axes.axes[i];
    const Term coordinate = integer(node.operands[i]);
    require(within(coordinate, mesh.extent(axis)), node.location, [&] {
      return fmt::format("rank_at: {}={} is outside an axis of extent {}", mesh.axes()[axis].name,
                         to_string(coordinate), mesh.extent(axis));
    });
    place = mesh.with_coordinate(place, axis, coordinate);
  }
  return mesh.rank_at(place);
}

// `a % b == 0` has a normal form of its own, from which a scope with variables learns the most.
Formula Scope::compare_equal(const ExprNode& node) {
  const ExprNode& left = *node.operands[0];
  const ExprNode& right = *node.operands[1];
  if (left.kind == ExprKind::kMod && right.kind == ExprKind::kConstant && right.number == 0) {
    const Term dividend = integer(left.operands[0]);
    return divisible(dividend, divisor_of(left));
  }
  const Term left_value = integer(node.operands[0]);
  return equal(left_value, integer(node.operands[1]));
}

Formula Scope::in_mesh(const ExprNode& node) {
  if (node.operands[0]->kind == ExprKind::kRank) return less_equal(0, position(node.axes.mesh));
  return module_.meshes[node.axes.mesh].contains(integer(node.operands[0]));
}

Formula Scope::short_circuit(const ExprNode& node) {
  // An `or` is evaluated as the negation of an `and` of negations.
  const bool is_or = node.kind == ExprKind::kOr;
  Formula so_far = true;
  for (const Expr& operand : node.operands) {
    if (so_far.predicate() != nullptr && can_fail(operand)) so_far = decide(so_far, node.location);
    if (so_far.is_false()) break;
    so_far &= is_or ? !condition(operand) : condition(operand);
  }
  return is_or ? !so_far : so_far;
}

}  // namespace shardproof
