// Linear models and support vector machines.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "compute/gemm.h"

namespace redshank::compute {

/// How alike a row x and a vector v are.
struct Similarity {
  enum class Kind : std::uint8_t {
    Linear,      // x.v
    Polynomial,  // (gamma x.v + offset) ^ degree
    Radial,      // exp(-gamma |x - v|^2)
    Sigmoid,     // tanh(gamma x.v + offset)
  };

  Kind kind = Kind::Linear;
  float gamma = 0;
  float offset = 0;
  float degree = 0;
};

/// A model's vectors, packed to be compared with many rows. A linear model's are its coefficients.
class SupportVectors {
 public:
  /// `elements` holds `count` vectors, one after another. Neither they nor the list may be empty.
  SupportVectors(std::span<const float> elements, Index count, Similarity similarity);

  /// out(r, v) = the similarity of row r to vector v.
  void compare(Rows<const float> rows, Index row_count, Rows<float> out) const;

 private:
  void find_squared_distances(Rows<const float> rows, Index row_count, Rows<float> out) const;

  Similarity similarity_;
  Buffer panels_;
  PackedMatrix packed_;
};

/// The dot product of `count` elements, in float64: a machine's terms are large, and mostly cancel.
double weighted_sum(const float* weights, const float* values, Index count);

/// Finds the probabilities of the classes that best agree with those of their contests, by the
/// second method of Wu, Lin and Weng (2004). `wins` has an element for each pair i < j, in order:
/// the probability that i beats j. `scratch` has room for classes * (classes + 2) elements.
void couple_probabilities(const float* wins, std::span<float> probabilities, double* scratch);

}  // namespace redshank::compute
