// Pooling regions of interest of a batch of images, each into a small grid of bins.
#pragma once

#include "base/crew.h"

namespace redshank::compute {

/// The images are row-major or channels last. The output is (regions, channels, rows, columns),
/// row-major and not empty.
struct RegionPool {
  Index batch = 0;
  Index channels = 0;
  Index height = 0;
  Index width = 0;
  Index pixel_stride = 0;  // used if `channels_last`
  bool channels_last = false;
  Index regions = 0;
  Index rows = 1;
  Index columns = 1;
  float scale = 1;  // from the regions' coordinates to pixels
};

/// How RoiAlign samples a bin.
struct Alignment {
  /// The most samples along one side of a bin.
  static constexpr Index kMostSamples = 65536;

  Index samples = 0;  // along each side, or zero for about one to a pixel
  bool half_pixel = true;
  bool maximum = false;  // needs channels last
};

// These two serve float and double, and throw for a region that makes no sense.

/// RoiAlign. A box is x and y of one corner and then of the other. The images are not empty.
template <typename T>
void align_regions(const RegionPool& pool, const Alignment& alignment, const T* images,
                   const T* boxes, const Index* image_indices, T* out, Crew& crew);

/// MaxRoiPool, for images that are channels last. A box starts with the index of its image.
template <typename T>
void max_pool_regions(const RegionPool& pool, const T* images, const T* boxes, T* out, Crew& crew);

}  // namespace redshank::compute
