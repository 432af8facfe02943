#pragma once

#include <span>
#include <string_view>

#include "ops/operator.h"

namespace redshank::ops {

/// The families of operators. The file of each name defines NAME_operators().
#define REDSHANK_OPERATOR_FAMILIES(X) \
  X(arithmetic)                       \
  X(attention)                        \
  X(cast)                             \
  X(chain)                            \
  X(convolution)                      \
  X(generate)                         \
  X(indexing)                         \
  X(join)                             \
  X(logic)                            \
  X(matmul)                           \
  X(normalization)                    \
  X(pad)                              \
  X(pointwise)                        \
  X(pooling)                          \
  X(recurrent)                        \
  X(reduction)                        \
  X(resize)                           \
  X(shape)                            \
  X(slice)

#define REDSHANK_DECLARE(family) std::span<const Definition> family##_operators();
REDSHANK_OPERATOR_FAMILIES(REDSHANK_DECLARE)
#undef REDSHANK_DECLARE

/// The definition of an operator, or null.
const Definition* find_definition(std::string_view domain, std::string_view name);

}  // namespace redshank::ops
