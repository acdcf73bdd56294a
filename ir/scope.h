#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "ir/arith/term.h"
#include "ir/fault.h"
#include "ir/layout.h"
#include "ir/module.h"
#include "ir/ops/call.h"

namespace shardproof {

// Where a program's integers get their values. Expressions, types and shape rules are evaluated
// here once for everyone: the simulator's scope holds numbers and the checker's holds variables.
// A condition that is plainly false throws FaultError; overflow throws InputError.
class Scope {
 public:
  explicit Scope(const Module& module) : module_(module) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  virtual ~Scope() = default;

  const Module& module() const { return module_; }

  Term integer(const Expr& expr);
  Formula condition(const Expr& expr);
  LocalType global_type(const TensorType& type);
  Shard shard(const TensorType& type, Term position);
  // The caller's position in the mesh, which it is required to be in.
  Term position_within(size_t mesh, Location location);
  // The dimension of `type` that `expr` names, counting from the end if it is negative.
  size_t dimension(const Expr& expr, const LocalType& type, Location location);

  // `describe` returns the message, and is called only if the condition is false.
  template <class Describe>
  void require(Formula holds, Location location, Describe&& describe,
               FaultKind kind = FaultKind::kOutOfRange) {
    if (holds.is_true()) return;
    if (holds.is_false()) {
      throw FaultError(
          {.kind = kind, .location = location, .message = std::forward<Describe>(describe)()});
    }
    oblige(holds, location);
  }

  virtual Term size(size_t index) = 0;
  // These five are for function bodies. A use of an absent value throws FaultError.
  virtual Term rank();
  // The caller's position in the mesh, or -1 outside it.
  virtual Term position(size_t mesh);
  virtual Term integer_value(ValueId value, Location use);
  // The value if it is an integer or a number, and nothing if it is a tensor.
  virtual std::optional<Scalar> scalar_value(ValueId value, Location use);
  virtual const LocalType& type_of(ValueId value, Location use);

  // A scope with variables overrides these: it proves `holds`, and splits into cases for the rest.
  virtual void oblige(Formula holds, Location location);
  virtual bool decide(Formula formula, Location location);
  virtual int64_t pick(Term term, Location location);
  virtual Formula same_element_count(const Shape& one, const Shape& other);
  // A factor of a product, or on this case a number that equals it.
  virtual Term as_factor(Term term) { return term; }
  // Sees the value of every expression. Numbers have been checked as they were computed.
  virtual void require_64_bits(Term /*term*/, Location /*location*/) {}
  // What to throw for an overflow. With variables it may be the algebra's own and not the
  // program's, and this throws something else.
  virtual InputError overflow_error(Location location);

 private:
  Term evaluate(const ExprNode& node);
  Formula test(const ExprNode& node);
  Term multiply(const ExprNode& node);
  Term divide(const ExprNode& node);
  Term divisor_of(const ExprNode& node);
  Term look_up(const ExprNode& node);
  Term rank_at(const ExprNode& node);
  Formula compare_equal(const ExprNode& node);
  Formula in_mesh(const ExprNode& node);
  Formula short_circuit(const ExprNode& node);

  const Module& module_;
};

// Known sizes and nothing else: enough for types and assumptions. `sizes` must outlive it.
class SizeScope : public Scope {
 public:
  SizeScope(const Module& module, const Sizes& sizes) : Scope(module), sizes_(sizes) {}

  Term size(size_t index) override { return sizes_.at(index); }

 private:
  const Sizes& sizes_;
};

}  // namespace shardproof
