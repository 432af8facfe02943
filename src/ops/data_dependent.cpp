#include "ops/data_dependent.h"

#include "compute/copy.h"
#include "value/tensor.h"

namespace redshank::ops {

Tensor Invocation::tensor(std::size_t i) const {
  if (i >= inputs.size() || !inputs[i]) return {};
  Tensor input = inputs[i].tensor();
  return input.is_dense() ? input : compute::dense_copy(input, crew);
}

}  // namespace redshank::ops
