// Histograms of oriented gradients, for every block of an image.
//
// A pixel's weight in a cell is a function of its row times one of its column. So with a plane for
// each bin, the histograms of all blocks are a separable resampling of those planes.
#pragma once

#include <vector>

#include "vision/call.h"

namespace redshank::vision {

/// A Hog that has been checked.
struct HogGeometry : Hog {
  HogGeometry(const Call& call, const Hog& hog);

  Size step{};    // between windows
  Size grid{};    // between the blocks that any window has
  Size cells{};   // in a block
  Size blocks{};  // in a window

  [[nodiscard]] Index block_length() const { return cells.width * cells.height * bins; }
  [[nodiscard]] Index length() const { return blocks.width * blocks.height * block_length(); }

  /// How many windows an image has, across and down.
  [[nodiscard]] Size windows_in(Size image) const;
};

/// The normalised histograms of an image that has a window at least.
class HogBlocks {
 public:
  HogBlocks(Call& call, const Image& image, const HogGeometry& geometry);

  /// A run for each element of the descriptors in one row of windows. Its elements are
  /// columns_between() apart.
  void point_runs(Index window_row, std::vector<const void*>& runs) const;
  [[nodiscard]] Index columns_between() const {
    return geometry_.step.width / geometry_.grid.width;
  }

 private:
  /// The first element of the histograms in a row of blocks. The next is `stride_` later.
  [[nodiscard]] float* row(Index y) const;

  const HogGeometry& geometry_;
  Index stride_ = 0;
  Scratch features_;
};

}  // namespace redshank::vision
