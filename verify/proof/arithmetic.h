#pragma once

#include <vector>

#include "ir/number.h"
#include "verify/proof/polynomials.h"

namespace shardproof::proof {

// The language's arithmetic on forms. Floats are real numbers. The form of an integer stands for
// its value modulo 2^bits, so sums and products need no wrapping until the value is `settled`.
class Arithmetic {
 public:
  explicit Arithmetic(const Deadline& deadline) : polynomials_(deadline) {}

  Form input(DType dtype, std::vector<int64_t> key);
  Form number(const Number& number, DType dtype);
  // An integer expression as an element.
  Form integer(Term term, DType dtype);

  Form reduce(ReduceOp op, const std::vector<Form>& forms, DType dtype);
  Form subtract(Form left, Form right, DType dtype);
  Form divide(Form left, Form right, DType dtype);
  // For floats. The divisor must not be zero.
  Form divide_by_integer(Form left, Term divisor, DType dtype);
  // A narrowing cast really rounds here; Lineage says when it counts as exact instead.
  Form cast(Form form, DType from, DType to);

  // Whether the two are the same value of `dtype` for all inputs.
  bool same(Form left, Form right, DType dtype);

 private:
  Form add(const std::vector<Form>& forms);
  Form multiply(const std::vector<Form>& forms);
  Form float_extreme(Symbol::Kind kind, const std::vector<Form>& forms);
  Form integer_extreme(Symbol::Kind kind, const std::vector<Form>& forms, DType dtype);
  // Distinct operands, with all constants folded into one.
  std::vector<Form> contenders(Symbol::Kind kind, std::vector<Form> forms);
  Form settled(Form form, DType dtype);

  Polynomials polynomials_;
};

}  // namespace shardproof::proof
