// What the image functions ask of a device. They check their arguments and work out their numbers
// as for the CPU, and then hand over one of these tasks in place of a loop over rows.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "vision/border.h"
#include "vision/formats.h"
#include "vision/taps.h"
#include "vision/weighed_runs.h"

namespace redshank::vision {

/// One channel of a frame from three of another, in integers. For the pixel at (x, y) of the
/// result, it sums over `pixels` of the frame, from first + (x, y) * step across:
///
///   saturate((bias + the sum of w0 * max(p0 - black, 0) + w1 * p1 + w2 * p2) >> shift)
struct Projection {
  struct Source {
    Samples samples{};
    Size subsampling{1, 1};  // one or two
    Index weight = 0;
  };

  std::array<Source, 3> sources{};
  Index black = 0;
  Index bias = 0;
  Index shift = 0;
  Point first{};
  Size step{1, 1};
  Index pixels = 1;

  Samples out{};
  Size size{};
};

/// A function of some pixels around each one.
struct Neighbourhood {
  struct Weighed {
    std::span<const float> weights;  // one for each tap
    Finish finish;
  };
  struct Ranked {
    Index rank;
  };
  struct Peak {};  // of nine, as in kernels::KeepPeaks

  Size window;
  std::span<const Index> taps;  // counted in reading order
  std::variant<Weighed, Ranked, Peak> function;
};

/// Coordinates, as a matrix that leads from the result to the image, or as a map of x and one of y.
using Coordinates = std::variant<std::array<double, 9>, std::array<Image, 2>>;

/// A device is one of these as well as an Accelerator. kernels/image.h has the contracts.
class Offload {
 public:
  Offload() = default;
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  virtual ~Offload() = default;

  virtual void convert(const Image& in, const Conversion& conversion, const Image& out) = 0;

  /// `task` gives the kind and its numbers. If it is one for integers, so are the operands.
  virtual void pair(const kernels::PairPixels& task, Overflow overflow, const Image& a,
                    const std::variant<Image, Scalar>& b, const Image& out) = 0;

  virtual void threshold(const kernels::ThresholdPixels& task, const Image& in,
                         const Image& out) = 0;
  virtual void bound(const kernels::BoundPixels& task, const Image& in, const Image& out) = 0;

  /// `in` and `out` are (height, width, channels). `table` is on the host, and has a row for each
  /// level from the lowest, and a column for each channel.
  virtual void look_up(const Tensor& in, const Tensor& table, const Tensor& out) = 0;

  virtual void project(const Projection& projection) = 0;

  virtual void resample(const Image& in, const ResizeTaps& taps, const Surround& surround,
                        const Finish& finish, const Image& out) = 0;

  virtual void stencil(const Image& in, const Neighbourhood& neighbourhood,
                       const Surround& surround, const Image& out) = 0;

  /// `taps` is 1, 2 or 4, on each axis.
  virtual void sample(const Image& in, const Coordinates& coordinates, Index taps,
                      const Surround& surround, const Image& out) = 0;
};

/// Has the device write a rectangle of a frame as all of `to`. A result in YUV is of the whole
/// frame.
void convert_frame(Offload& device, const Planes& from, Point first, const Planes& to);

}  // namespace redshank::vision
