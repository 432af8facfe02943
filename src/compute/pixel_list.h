// Where the pixels under a convolution's windows lie, in a channels-last image of any type.
#pragma once

#include <algorithm>

#include "base/small_vector.h"
#include "compute/gemm.h"
#include "compute/window.h"

namespace redshank::compute {

/// The start of each line of the input that lies under a line of the output, or null for padding.
/// Lines are counted through the whole batch.
template <typename T>
SmallVector<const T*, 8> list_lines(const Window& window, Rows<const T> input, Index line) {
  const auto& [depth, height, width] = window.axes;
  const Index plane = line / height.output;

  SmallVector<const T*, 8> starts;
  for (Index i = 0; i < depth.taps; ++i) {
    const Index z = depth.position(plane % depth.output, i);
    for (Index j = 0; j < height.taps; ++j) {
      const Index y = height.position(line % height.output, j);
      const Index origin =
          ((plane / depth.output * depth.input + z) * height.input + y) * width.input;
      starts.push_back(depth.contains(z) && height.contains(y) ? input.data + origin * input.stride
                                                               : nullptr);
    }
  }
  return starts;
}

/// Cuts some rows of the output at the ends of lines. Calls body(line, pixels, done) for each
/// piece, where `done` counts the rows before it.
template <typename Body>
void for_each_line(const Window& window, Span rows, const Body& body) {
  const Index width = window.width().output;
  for (Index done = 0; done < rows.count;) {
    const Index x = (rows.first + done) % width;
    const Index count = std::min(width - x, rows.count - done);
    body((rows.first + done) / width, Span{x, count}, done);
    done += count;
  }
}

/// Sets starts[t * rows.count + r] to the pixel under tap t of row r of those, or to `padding`.
template <typename T>
void list_pixels(const Window& window, Rows<const T> input, Span rows, const T* padding,
                 const T** starts) {
  const WindowAxis width = window.width();
  for_each_line(window, rows, [&](Index line, Span pixels, Index done) {
    const T** list = starts + done;
    for (const T* const start : list_lines(window, input, line)) {
      for (Index k = 0; k < width.taps; ++k, list += rows.count) {
        // Pixels [first, last) lie inside the line.
        const Index x = width.position(pixels.first, k);
        const auto before = [&](Index edge) {
          return std::min(ceil_div(std::max<Index>(edge - x, 0), width.stride), pixels.count);
        };
        const Index first = before(0);
        const Index last = start != nullptr ? before(width.input) : first;

        std::fill(list, list + first, padding);
        for (Index r = first; r < last; ++r)
          list[r] = start + (x + r * width.stride) * input.stride;
        std::fill(list + last, list + pixels.count, padding);
      }
    }
  });
}

/// The first output of a square tile, in a batch of two-dimensional images.
struct TileCorner {
  Index image;
  Index y;
  Index x;
};

inline Index tile_count(const Window& window, Index side) {
  return ceil_div(window.height().output, side) * ceil_div(window.width().output, side);
}

/// Tiles are counted row-major, through the whole batch.
inline TileCorner locate_tile(const Window& window, Index side, Index tile) {
  const Index down = ceil_div(window.height().output, side);
  const Index across = ceil_div(window.width().output, side);
  return {tile / across / down, tile / across % down * side, tile % across * side};
}

/// Lists, row by row, a square of pixels that starts under the first tap of a tile's corner.
template <typename T>
void list_patch(const Window& window, Rows<const T> input, TileCorner corner, Index side,
                const T* padding, const T** starts) {
  const auto [image, y, x] = corner;
  const WindowAxis& height = window.height();
  const WindowAxis& width = window.width();
  for (Index i = height.position(y, 0); i < height.position(y, side); ++i) {
    const Index origin = (image * height.input + i) * width.input;
    for (Index j = width.position(x, 0); j < width.position(x, side); ++j) {
      *starts++ = height.contains(i) && width.contains(j) ? input.data + (origin + j) * input.stride
                                                          : padding;
    }
  }
}

}  // namespace redshank::compute
