// Between row-major images with any number of axes, and matrices that have a row for each tap of
// each channel and a column for each place of a window.
#pragma once

#include <span>

#include "base/element_types.h"
#include "compute/span.h"
#include "compute/window.h"

namespace redshank::compute {

/// Writes the columns `pixels` of the matrix of some channels of float32 or float64, with zeros for
/// the padding. If `transposed`, the image is the window's output, and the pixels are of its input.
void unfold(ElementType type, std::span<const WindowAxis> window, bool transposed,
            const void* image, Index channels, Span pixels, void* matrix);

/// A channels-last image whose taps are each moved, interpolated linearly, and scaled.
struct DeformedImage {
  const void* data;
  Index channels;
  Index group_channels;  // how many in a row share their offsets and scales
  const void* offsets;   // (groups, taps, axes, pixels)
  const void* scales;    // (groups, taps, pixels), or null
};

/// The same for such an image, which is surrounded by zeros.
void unfold(ElementType type, std::span<const WindowAxis> window, const DeformedImage& image,
            Span channels, Span pixels, void* matrix);

inline constexpr TypeSet kFoldedTypes{kNumbers, kComplex, ElementType::Bool};

/// Writes one channel, each of whose pixels is the sum of the elements that it would unfold to.
/// Integers wrap, and a sum of booleans is their disjunction.
void fold(ElementType type, std::span<const WindowAxis> window, const void* matrix, void* image);

}  // namespace redshank::compute
