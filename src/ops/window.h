// The attributes that convolution and pooling share, and the geometry that they imply.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "compute/window.h"
#include "graph/attributes.h"

namespace redshank::ops {

/// Reads and checks kernel_shape, strides, dilations, pads, auto_pad and ceil_mode.
///
/// In what follows, `input` and `taps` have an entry for each spatial axis.
class WindowAttributes {
 public:
  explicit WindowAttributes(const Attributes& attributes);

  /// Empty if the node does not say.
  [[nodiscard]] const Integers& kernel_shape() const { return kernel_shape_; }

  [[nodiscard]] bool is_undilated() const {
    return std::ranges::all_of(dilations_, [](Index dilation) { return dilation == 1; });
  }

  /// The spatial axes of the output. Throws if the attributes do not suit the input.
  [[nodiscard]] Shape output_shape(std::span<const Dim> input, std::span<const Dim> taps) const;
  [[nodiscard]] std::vector<compute::WindowAxis> axes(std::span<const Index> input,
                                                      std::span<const Index> taps) const;

  // The same for a transposed convolution, which also reads output_padding and output_shape. Its
  // window is that of the convolution it transposes, so `input` and `output` change places.
  [[nodiscard]] Shape transposed_output_shape(std::span<const Dim> input,
                                              std::span<const Dim> taps) const;
  [[nodiscard]] std::vector<compute::WindowAxis> transposed_axes(std::span<const Index> input,
                                                                 std::span<const Index> taps) const;

 private:
  enum class Padding { Explicit, SameUpper, SameLower };

  void split_padding(compute::WindowAxis& axis, Index total) const;
  void check_rank(std::span<const Dim> taps) const;
  [[nodiscard]] compute::WindowAxis explicit_axis(std::size_t axis, std::size_t rank) const;
  [[nodiscard]] Dim output_size(const compute::WindowAxis& axis, Dim input, Dim taps) const;
  [[nodiscard]] Dim transposed_size(std::size_t axis, std::size_t rank, Dim input, Dim taps) const;

  Integers kernel_shape_;
  Integers strides_;
  Integers dilations_;
  Integers pads_;
  Integers output_padding_;
  Integers output_shape_;
  Padding padding_ = Padding::Explicit;
  bool ceil_mode_;
};

}  // namespace redshank::ops
