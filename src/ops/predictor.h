// What the classifiers and regressors of ai.onnx.ml have in common.
#pragma once

#include <span>

#include "compute/scores.h"
#include "ops/operator.h"

namespace redshank::ops {

inline constexpr TypeSet kFeatureTypes{kFloats, kIndices};

/// The entry of an operator in ai.onnx.ml.
constexpr Definition ml_operator(std::string_view name, Factory make, Arity inputs = 1,
                                 Arity outputs = 1, std::string_view note = {}) {
  return {.name = name,
          .make = make,
          .inputs = inputs,
          .outputs = outputs,
          .domain = kMlDomain,
          .note = note};
}

/// The number of rows in input 0, which must be a matrix or else one row.
Dim count_rows(const Inference& in);

/// The attribute post_transform, where it is a string.
compute::ScoreTransform read_transform(const Setup& setup);

/// A classifier's labels. It gives one for each row as output 0, and its scores as output 1.
class Classes {
 public:
  /// Sets the types of the outputs.
  explicit Classes(Setup& setup);

  [[nodiscard]] Index count() const { return labels_.size(); }

  void write_label(const Call& call, Index row, Index chosen) const;

  /// Labels rows from `first_row` on with the first of their highest scores.
  void write_best_labels(const Call& call, Index first_row, std::span<const float> scores) const;

 private:
  Tensor labels_;
};

/// For two classes of which only the second has a score: gives the first `total` less that.
void complete_pairs(std::span<float> scores, float total);

}  // namespace redshank::ops
