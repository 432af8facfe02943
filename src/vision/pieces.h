// The pointwise map: images of one size, cut into the same pieces.
#pragma once

#include <algorithm>
#include <span>

#include "vision/call.h"

namespace redshank::vision {

/// Some neighbouring pixels. Where every image is dense, they may go on from one row to the next.
struct Piece {
  /// Two of these in float32 leave room in L1 for what they are made from.
  static constexpr Index kShort = 3072;
  /// For work that needs no scratch, this many elements hide the cost of a call.
  static constexpr Index kLong = 8 * kShort;

  Index y = 0;
  Index x = 0;
  Index count = 0;

  template <typename T = std::byte>
  [[nodiscard]] T* in(const Image& image) const {
    return reinterpret_cast<T*>(image.row(y) + x * image.pixel_bytes());
  }
};

/// Calls work(piece) for pieces that cover the images.
template <typename Work>
void for_pieces(Call& call, std::span<const Image> images, const Work& work,
                Index most_elements = Piece::kLong) {
  const bool is_dense = std::ranges::all_of(images, &Image::is_dense);
  const Index rows = is_dense ? 1 : images[0].height;
  const Index width = images[0].width * images[0].height / rows;
  const Index channels = std::ranges::max(images, {}, &Image::channels).channels;

  const Index length = std::min(width, most_elements / channels);
  const Index in_row = ceil_div(width, length);
  call.for_each_row(rows * in_row, length * channels, [&](Index piece) {
    const Index x = piece % in_row * length;
    work(Piece{piece / in_row, x, std::min(length, width - x)});
  });
}

template <typename Work>
void for_pieces(Call& call, std::initializer_list<Image> images, const Work& work,
                Index most_elements = Piece::kLong) {
  for_pieces(call, std::span<const Image>(images), work, most_elements);
}

}  // namespace redshank::vision
