// What several frameworks have a layer for, and ONNX has no one operator for. Images have their
// channels on axis 1.
#pragma once

#include "formats/foreign/term.h"

namespace redshank::formats {

/// A sliding window. Each list has an entry for each spatial axis.
struct Window {
  Integers taps;
  Integers strides;
  Integers pads;  // on both sides
  Integers dilations{};

  [[nodiscard]] Attributes attributes() const;
};

/// With `rounds_up`, a last window may hang over the end. An average counts the padding only if
/// told.
Term pool(Term x, std::string op_type, const Window& window, bool rounds_up, bool counts_padding);

/// Gives `vector` trailing axes, so that its first meets that axis of `x`.
Term aligned(Term vector, Term x, Index axis);

Term swap_axes(Term x, Index a, Index b);

/// Drops the axes of one. A free size is taken not to be one, so that the result has a rank.
Term without_ones(Term x);

/// The axes from `axis` on, as one.
Term flatten_from(Term x, Index axis);

/// x times the transpose of `weights`, plus any bias.
Term dense(Term x, Term weights, Term bias);

/// Subtracts the mean over some axes, and divides by sqrt(variance + epsilon).
Term standardize(Term x, const Integers& axes, double epsilon);

/// Every axis but the channels'.
Integers batch_axes(Term x);

/// Divides by sqrt(the sum of squares + epsilon).
Term normalize(Term x, const Integers& axes, double epsilon);

/// Applies a binary operator from left to right.
Term combine(const std::string& op_type, const Terms& operands);

Term selu(Term x);
Term softsign(Term x);

Terms split_evenly(Term x, Index axis, Index count);

/// Takes `sizes` from `offsets` on, along `axes`. Throws if that is proved not to fit.
Term cropped(Term x, const Integers& axes, const Integers& offsets, Term sizes);

/// Repeats each pixel.
Term upsample(Term x, Index factor);

/// `size` is a vector with a height and a width.
Term resize(Term x, Term size, Attributes attributes);

/// `rois` has an image's number and four coordinates in each row.
Term pool_regions(Term x, Term rois, const Integers& bins, double scale);

/// The numbers from 0 up to a scalar, as int64.
Term count_to(Term limit);

}  // namespace redshank::formats
