#pragma once

#include <cstring>

#include "vision/border.h"
#include "vision/row_ring.h"

namespace redshank::vision {

/// The general stencil, for one thread. It keeps a window's rows with margins, so that every tap is
/// a run.
class Stencil {
 public:
  Stencil(const Image& image, Size window, const Surround& surround)
      : image_(image),
        window_(window),
        rows_(image, surround),
        margins_(image, Reach::of(window.width), surround.outside,
                 to_pixel(surround.value, image.type)),
        ring_(window.height, margins_.row_bytes()),
        starts_(window.height) {}

  /// Centres the windows on a row.
  void move_to(Index y) {
    for (Index i = 0; i < window_.height; ++i) {
      const Index source = y - Reach::of(window_.height).before + i;
      starts_[i] = ring_.at(source, [&](std::byte* to) {
        std::memcpy(to + margins_.offset(), rows_.at(source, rows_of(image_)), image_.row_bytes());
        margins_.fill(to);
      });
    }
  }

  /// The run of a tap, counted in reading order.
  [[nodiscard]] const void* run(Index tap) const {
    return starts_[tap / window_.width] +
           margins_.offset(tap % window_.width - Reach::of(window_.width).before);
  }

 private:
  const Image& image_;
  Size window_;
  SurroundedRows rows_;
  Margins margins_;
  RowRing ring_;
  std::vector<const std::byte*> starts_;
};

}  // namespace redshank::vision
