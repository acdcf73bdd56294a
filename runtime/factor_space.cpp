#include "runtime/factor_space.h"

#include <algorithm>

namespace shardproof::runtime {

Factors joined(std::initializer_list<Factors> parts) {
  Factors all;
  for (const Factors& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Factors filtered(Factors factors, const Factors& other, bool shared) {
  std::erase_if(factors, [&](size_t factor) { return has_factor(other, factor) != shared; });
  return factors;
}

FactorSpace::FactorSpace(const Kernel& kernel) : extents_(kernel.signature.factor_count) {
  for (size_t i = 0; i < kernel.operands.size(); ++i) {
    const Factors& factors = kernel.signature.operands[i];
    for (size_t dim = 0; dim < factors.size(); ++dim)
      extents_[factors[dim]] = kernel.operands[i]->extent(dim);
  }
}

Index FactorSpace::extents(const Factors& factors) const {
  Index all;
  for (const size_t factor : factors) all.push_back(extents_[factor]);
  return all;
}

int64_t FactorSpace::count(const Factors& factors) const {
  int64_t product = 1;
  for (const size_t factor : factors) product *= extents_[factor];
  return product;
}

Index FactorSpace::strides(const Factors& held, const Factors& wanted) const {
  const Index own = strides_of(extents(held));
  Index steps(wanted.size());
  for (size_t dim = 0; dim < held.size(); ++dim)
    steps[std::ranges::find(wanted, held[dim]) - wanted.begin()] = own[dim];
  return steps;
}

Contraction::Contraction(const Signature& signature) {
  const Factors& left = signature.operands[0];
  const Factors& right = signature.operands[1];
  batch = filtered(filtered(signature.result, left, true), right, true);
  rows = filtered(left, right, false);
  columns = filtered(right, left, false);
  inner = filtered(left, signature.result, false);
}

Picking Picking::of(const Kernel& kernel) {
  const Index table = extents_of(kernel.kind == KernelKind::kGather ? kernel.operands[0]->type.shape
                                                                    : kernel.result.shape);
  const size_t dim = *kernel.signature.indexed;
  Picking picking{.rows = table[dim]};
  for (size_t i = 0; i < dim; ++i)
    (has_factor(kernel.signature.operands[1], i) ? picking.batch : picking.outer) *= table[i];
  for (size_t i = dim + 1; i < table.size(); ++i) picking.width *= table[i];
  picking.picks = element_count(kernel.operands[1]->type.shape).number() / picking.batch;
  return picking;
}

}  // namespace shardproof::runtime
