#pragma once

#include <unordered_map>
#include <vector>

#include "verify/proof/arithmetic.h"
#include "verify/proof/digits.h"
#include "verify/proof/world.h"

namespace shardproof::proof {

// Follows an element back through ops and ranks to the inputs, and gives its value as a form.
// Where its origin depends on the index, the path splits. The index must be in range.
class Tracer {
 public:
  Tracer(Inquiry& inquiry, World& world, Arithmetic& arithmetic)
      : inquiry_(inquiry), paths_(inquiry.paths()), world_(world), arithmetic_(arithmetic) {}

  Form element(const Tensor& tensor, Index index);
  // An element of a global argument: the reduction of its addends, if it is partial.
  Form global_element(size_t argument, const Index& index);
  // Reduces addends that are listed row-major over the type's partial axes.
  Form reduce_addends(const TensorType& type, std::vector<Form> addends);

 private:
  struct KnownElement {
    Paths::Stamp stamp;
    Form form;
  };

  struct KnownIndex {
    Paths::Stamp stamp;
    size_t argument = 0;
    Index index;
  };

  const Tensor* moved_from(const Tensor& tensor, Index& index);
  const Tensor* gathered_from(const Tensor& collective, Index& index);
  const Tensor* concatenated_from(const Tensor& tensor, Index& index);
  Form made_by(const Tensor& tensor, Index index);
  Form computed_by(const Tensor& tensor, const Index& index);
  Form reduction(const Tensor& collective, const Index& index);
  Form binary(const Tensor& tensor, const Index& index);
  Form scalar(const Scalar& value, DType dtype);
  Term few_valued(Term term);
  Form shard_element(const Tensor& tensor, Index index);
  Form input(size_t argument, int64_t addend, const Index& canonical_index);
  Index canonical(size_t argument, const Index& index);

  Inquiry& inquiry_;
  Paths& paths_;
  World& world_;
  Arithmetic& arithmetic_;
  std::unordered_map<std::vector<int64_t>, KnownElement, KeyHash> elements_;
  std::vector<KnownIndex> indices_;
  int depth_ = 0;
};

// A strided dimension with no more blocks than this is handled block by block.
inline constexpr int64_t kFewRuns = 8;

}  // namespace shardproof::proof
