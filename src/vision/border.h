// What lies outside an image. No image is padded: rows beyond it are pointers to others, and
// columns beyond it are the margins of a row of scratch.
#pragma once

#include <optional>

#include "vision/call.h"

namespace redshank::vision {

/// How far a window extends from its centre on one axis.
struct Reach {
  Index before = 0;
  Index after = 0;

  static Reach of(Index size) { return {size / 2, (size - 1) / 2}; }
};

/// A border that has been checked against an image.
struct Surround {
  kernels::Outside outside = kernels::Outside::Replicate;
  Scalar value{};  // as the image's type holds it

  /// The place in [0, size) that stands for any place, unless the constant does.
  [[nodiscard]] std::optional<Index> fold(Index place, Index size) const;
};

Surround surround_of(const Call& call, const Border& border, const ImageShape& image);

/// Tells the caller, if it asks, where the result does not depend on the border.
void report_valid(const Border& border, Rect rect);
void report_valid(const Border& border, Size image, Size window);

/// The rows at every height, of an image or of whatever makes its rows.
class SurroundedRows {
 public:
  SurroundedRows(const ImageShape& shape, const Surround& surround);

  /// `inside` gives the rows of the image itself.
  template <typename Inside>
  [[nodiscard]] const std::byte* at(Index y, Inside&& inside) const {
    const std::optional<Index> folded = surround_.fold(y, height_);
    return folded ? inside(*folded) : constant_.data();
  }

 private:
  Surround surround_;
  Index height_;
  Scratch constant_;
};

inline auto rows_of(const Image& image) {
  return [&image](Index y) -> const std::byte* { return image.row(y); };
}

/// The layout of a row of scratch that has pixels before and after an image's.
class Margins {
 public:
  Margins(const ImageShape& shape, Reach reach, kernels::Outside outside, const PixelValue& value);

  [[nodiscard]] Index row_bytes() const { return start_ + (width_ + reach_.after) * pixel_bytes_; }

  /// The offset of a pixel. That of the image's first is aligned.
  [[nodiscard]] Index offset(Index x = 0) const { return start_ + x * pixel_bytes_; }

  /// Fills the margins of a row whose own pixels are there.
  void fill(std::byte* row) const;

 private:
  Surround surround_;
  PixelValue value_;
  Reach reach_;
  Index width_;
  Index pixel_bytes_;
  Index start_;
};

}  // namespace redshank::vision
