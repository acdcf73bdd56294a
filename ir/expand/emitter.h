#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/module.h"
#include "ir/ops/signature.h"

namespace shardproof::expand {

using Values = std::vector<ValueId>;

// What is known of a tensor at any sizes and on any rank.
struct Form {
  DType dtype = DType::kF32;
  size_t dims = 0;

  bool operator==(const Form&) const = default;
};

// As in "f32 with 2 dims".
std::string text_of(Form form);

// Appends ops to a function, and knows the form of each tensor.
class Emitter {
 public:
  // Where ops go, and what they are given.
  struct Place {
    std::vector<Op>* ops = nullptr;
    Location location;
    std::optional<size_t> local_mesh;
  };

  Emitter(const Module& module, Function& function) : module_(module), function_(function) {}

  const Module& module() const { return module_; }
  Function& function() { return function_; }
  Place& place() { return place_; }
  // Runs `body` at another place.
  template <class Body>
  auto at(Place place, const Body& body) {
    struct Restore {
      Place& current;
      Place outer;
      ~Restore() { current = outer; }
    } const restore{place_, std::exchange(place_, place)};
    return body();
  }
  Region region(Values arguments, const std::function<Values()>& body);

  ValueId add_value(Value value, std::optional<Form> form = std::nullopt);
  // A new value of the same kind, name and form.
  ValueId value_like(ValueId model);
  // Names the value, unless it has a name.
  ValueId named(ValueId value, const std::string& name);
  bool is_tensor(ValueId value) const { return function_.values[value].kind == ValueKind::kTensor; }
  // Nothing for an absent value, and for one whose form depends on the path.
  const std::optional<Form>& find_form(ValueId value) const { return facts_[value].form; }
  // Throws InputError where `find_form` has nothing.
  Form form(ValueId value) const;
  // Why `find_form` has nothing, in words that follow the value's name.
  std::string why_formless(ValueId value) const;
  bool is_float(ValueId value) const;
  std::optional<size_t> local_mesh(ValueId value) const { return facts_[value].local_mesh; }
  // The value of an attribute, and the dim of `tensor` that one names. Both throw InputError.
  int64_t constant(const Expr& expr) const;
  size_t dimension(const Expr& expr, ValueId tensor) const;
  Signature signature(const Op& op) const;

  // Appends the op as it is.
  void append(Op op);
  // Appends an op with one result, at the place's location.
  ValueId emit(OpKind kind, Values operands, std::vector<NamedAttribute> attributes = {},
               ValueKind result = ValueKind::kTensor);
  // Appends an `if`, `for` or `batch`, with a result like each of its yields.
  Values emit_structured(OpKind kind, Values operands, std::vector<NamedAttribute> attributes,
                         std::vector<Region> regions);

  ValueId number(const mpq_class& value);
  ValueId integer(const Expr& value);
  // The same tensor as a value of its own, so that a gradient with respect to it leaves out the
  // other uses of `tensor`. `differentiate` removes it again.
  ValueId copy(ValueId tensor);
  ValueId cast(ValueId tensor, DType dtype);
  // Passes on the tensor. If it has another shape, the run faults and quotes `rule`.
  ValueId with_shape_checked(ValueId tensor, std::vector<Expr> shape, std::string rule);
  ValueId reshape(ValueId tensor, std::vector<Expr> shape);
  ValueId slice(ValueId tensor, const Expr& dim, const Expr& start, const Expr& stop);
  // The slice of one index, without that dim.
  ValueId index(ValueId tensor, size_t dim, const Expr& at);
  ValueId filled_like(ValueId model, int value);
  std::vector<Expr> shape_of(ValueId tensor) const;

 private:
  // Two paths through a block that give a value different forms.
  struct Conflict {
    Form one;
    Form other;
    int line = 0;
  };
  struct Facts {
    std::optional<Form> form;
    std::optional<size_t> local_mesh;
    // Why there is no form, unless the value is absent.
    std::optional<Conflict> conflict;
  };

  std::optional<Form> infer(const Op& op) const;
  Facts joined(const Values& values) const;

  const Module& module_;
  Function& function_;
  Place place_;
  std::vector<Facts> facts_;
};

bool is_copy(const Op& op);

Expr constant_of(size_t number);
Expr read_of(ValueId integer);
Expr dim_of(ValueId tensor, const Expr& dim);
// These fold constants and zeros.
Expr operator+(const Expr& left, const Expr& right);
Expr operator-(const Expr& left, const Expr& right);
Expr operator*(const Expr& left, const Expr& right);

}  // namespace shardproof::expand
