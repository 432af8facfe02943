// Normalisation, for float32 and float64. Every output may be the same memory as its input.
#pragma once

#include <optional>

#include "compute/formula.h"
#include "compute/reduce.h"

namespace redshank::compute {

/// Each row becomes (x - mean) / sqrt(variance + epsilon) * scale + bias.
struct NormalizeRows {
  ElementType type = ElementType::Float32;
  Index rows = 0;
  Index columns = 0;
  Index input_stride = 0;
  Index output_stride = 0;
  float epsilon = 0;
  bool centre = true;  // without it the mean is taken as zero, which gives RMS normalisation

  /// `scale` and `bias` have an element for each column, or are null.
  void operator()(const void* in, const void* scale, const void* bias, void* out, Crew& crew) const;

  /// Writes each row's mean and 1 / sqrt(variance + epsilon). Either may be null.
  void statistics(const void* in, float* means, float* factors, Crew& crew) const;
};

/// out = (in - centre) * factor + shift, elementwise over operands that broadcast.
class Rescale {
 public:
  /// The output must be contiguous along its innermost axis.
  struct Strides {
    Extents out, in, centre, factor, shift;
  };

  Rescale(ElementType type, const Extents& shape, Strides strides, int threads);

  [[nodiscard]] Index scratch_bytes() const;

  void operator()(const void* in, const void* centre, const void* factor, const void* shift,
                  void* out, void* scratch, Crew& crew) const;

 private:
  std::optional<Pointwise> floats_;
  std::optional<StridedLoop> doubles_;
};

/// factors[i] = scales[i] / sqrt(variances[i] + epsilon).
void normalizing_factors(ElementType type, Index count, const void* scales, const void* variances,
                         float epsilon, void* factors);

/// Normalises each group of channels of each image by its own mean and variance, then scales and
/// shifts each channel.
class NormalizeGroups {
 public:
  struct Form {
    ElementType type = ElementType::Float32;
    Index groups = 1;
    float epsilon = 0;
    bool shared_parameters = false;  // there is a scale and a bias for each group, not each channel
  };

  /// `in` and `out` are (images, channels, pixels), and not empty. Either both are dense and
  /// row-major, or both have contiguous channels.
  NormalizeGroups(Form form, const Layout& in, const Layout& out, int threads);

  [[nodiscard]] Index scratch_bytes() const;

  void operator()(const void* in, const void* scale, const void* bias, void* out, void* scratch,
                  Crew& crew) const;

 private:
  template <typename T>
  void run(const T* in, const T* scale, const T* bias, T* out, T* scratch, Crew& crew) const;

  Form form_;
  Index channels_;
  Lines lines_;  // one for each channel of each image
  Rescale rescale_;
};

}  // namespace redshank::compute
