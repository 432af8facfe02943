#pragma once

#include <span>
#include <string_view>

#include "ops/operator.h"

namespace redshank::ops {

/// The families of operators. The file of each name defines NAME_operators().
#define REDSHANK_OPERATOR_FAMILIES(X) \
  X(activation)                       \
  X(arithmetic)                       \
  X(attention)                        \
  X(bitwise)                          \
  X(cast)                             \
  X(chain)                            \
  X(contraction)                      \
  X(control)                          \
  X(convolution)                      \
  X(decoder)                          \
  X(detection)                        \
  X(generate)                         \
  X(image)                            \
  X(indexing)                         \
  X(integer)                          \
  X(join)                             \
  X(logic)                            \
  X(loss)                             \
  X(low_bit)                          \
  X(matmul)                           \
  X(ml_encoders)                      \
  X(ml_features)                      \
  X(ml_linear)                        \
  X(ml_trees)                         \
  X(normalization)                    \
  X(ordering)                         \
  X(pad)                              \
  X(pointwise)                        \
  X(pooling)                          \
  X(qlinear)                          \
  X(quantize)                         \
  X(random)                           \
  X(recurrent)                        \
  X(reduction)                        \
  X(resize)                           \
  X(sampling)                         \
  X(sequence)                         \
  X(shape)                            \
  X(signal)                           \
  X(slice)                            \
  X(softmax)                          \
  X(sparse)                           \
  X(text)                             \
  X(transformer)

#define REDSHANK_DECLARE(family) std::span<const Definition> family##_operators();
REDSHANK_OPERATOR_FAMILIES(REDSHANK_DECLARE)
#undef REDSHANK_DECLARE

struct Family {
  std::string_view name;
  std::span<const Definition> operators;
};

std::span<const Family> families();

/// The definition of an operator, or null.
const Definition* find_definition(std::string_view domain, std::string_view name);

/// The same for a node, whose operator may be the host's.
const Definition* find_definition(const Node& node);

}  // namespace redshank::ops
