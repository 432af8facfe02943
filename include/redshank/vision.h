// Image functions. docs/vision.md is their manual.
//
// An image is a Tensor of height x width, or of height x width x channels with one to four. Unless
// a function says otherwise, it holds uint8, int16, uint16 or float32, and a result has its type.
// Integer results are rounded to the nearest and saturate.
//
// A function that takes `out` writes there and returns it, or else allocates. `out` may overlap the
// inputs. Any number of threads may call at once. A wrong argument throws Error.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "redshank/error.h"
#include "redshank/value.h"

namespace redshank::vision {

struct Size {
  std::int64_t width = 0;
  std::int64_t height = 0;

  friend bool operator==(const Size&, const Size&) = default;
};

struct Point {
  std::int64_t x = 0;
  std::int64_t y = 0;

  friend bool operator==(const Point&, const Point&) = default;
};

struct Rect {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;

  friend bool operator==(const Rect&, const Rect&) = default;
};

/// One number for all channels, or exactly one for each.
struct Scalar {
  // NOLINTNEXTLINE(*-explicit-*)
  constexpr Scalar(double all = 0) : values{all, all, all, all}, count(1) {}
  constexpr Scalar(double a, double b) : values{a, b}, count(2) {}
  constexpr Scalar(double a, double b, double c) : values{a, b, c}, count(3) {}
  constexpr Scalar(double a, double b, double c, double d) : values{a, b, c, d}, count(4) {}

  std::array<double, 4> values;
  int count;
};

/// What lies outside an image whose row is `abcd`.
enum class BorderMode {
  Constant,
  Replicate,   // aa|abcd|dd
  Reflect,     // ba|abcd|dc
  Reflect101,  // cb|abcd|cb
  Undefined,   // results that depend on it hold anything
};

struct Border {
  BorderMode mode = BorderMode::Reflect101;
  Scalar value{};

  /// If set, receives a rectangle of the result in which nothing depends on the border. One that
  /// has no pixels is all zeros.
  Rect* valid = nullptr;
};

/// A view of part of an image.
REDSHANK_API Tensor region(const Tensor& image, Rect rect);

/// Sets the threads that a call may use, for the whole process. 0 counts the available cores, as
/// the first call does by default. Results are the same for any number.
REDSHANK_API void set_num_threads(int threads);
REDSHANK_API int get_num_threads();

// Pixels.

/// An image of the first operand's shape, or numbers.
using Operand = std::variant<Tensor, Scalar>;

enum class Overflow { Saturate, Wrap };

struct Arithmetic {
  /// The result's. By default it is the narrowest that holds both images' types.
  std::optional<ElementType> type{};
  Overflow overflow = Overflow::Saturate;
};

REDSHANK_API Tensor add(const Tensor& a, const Operand& b, const Arithmetic& arithmetic = {},
                        const Tensor& out = {});
REDSHANK_API Tensor subtract(const Tensor& a, const Operand& b, const Arithmetic& arithmetic = {},
                             const Tensor& out = {});
REDSHANK_API Tensor multiply(const Tensor& a, const Operand& b, double scale = 1,
                             const Arithmetic& arithmetic = {}, const Tensor& out = {});
REDSHANK_API Tensor absdiff(const Tensor& a, const Operand& b, const Tensor& out = {});

// These take integers of one type.
REDSHANK_API Tensor bitwise_and(const Tensor& a, const Operand& b, const Tensor& out = {});
REDSHANK_API Tensor bitwise_or(const Tensor& a, const Operand& b, const Tensor& out = {});
REDSHANK_API Tensor bitwise_xor(const Tensor& a, const Operand& b, const Tensor& out = {});
REDSHANK_API Tensor bitwise_not(const Tensor& image, const Tensor& out = {});

/// sum += image
REDSHANK_API void accumulate(const Tensor& image, const Tensor& sum);
/// sum += image * image * scale
REDSHANK_API void accumulate_square(const Tensor& image, const Tensor& sum, double scale = 1);
/// sum = (1 - alpha) * sum + alpha * image
REDSHANK_API void accumulate_weighted(const Tensor& image, const Tensor& sum, double alpha);

// These two give float32, unless `type` is another.
REDSHANK_API Tensor magnitude(const Tensor& x, const Tensor& y,
                              std::optional<ElementType> type = {}, const Tensor& out = {});
/// The angle of (x, y), from zero up to a full turn.
REDSHANK_API Tensor phase(const Tensor& x, const Tensor& y, bool degrees = false,
                          const Tensor& out = {});

struct Conversion {
  double scale = 1;
  double offset = 0;
  Overflow overflow = Overflow::Saturate;
};

/// image * scale + offset, in another type. Either type may also be int32.
REDSHANK_API Tensor convert_to(const Tensor& image, ElementType type,
                               const Conversion& conversion = {}, const Tensor& out = {});

/// table[image], for uint8 or int16. The table has 256 entries, or 65,536 that start with that of
/// -32,768. It is a vector or has a column for each channel, and gives the result its type.
REDSHANK_API Tensor lut(const Tensor& image, const Tensor& table, const Tensor& out = {});

/// What a pixel above the threshold becomes, and what any other does.
enum class Threshold {
  Binary,         // the value, 0
  BinaryInverse,  // 0, the value
  Truncate,       // the threshold, itself
  ToZero,         // itself, 0
  ToZeroInverse,  // 0, itself
};

REDSHANK_API Tensor threshold(const Tensor& image, double level, double value = 255,
                              Threshold kind = Threshold::Binary, const Tensor& out = {});

/// For uint8: one channel, which is 255 where all are within their bounds, and otherwise 0.
REDSHANK_API Tensor in_range(const Tensor& image, Scalar low, Scalar high, const Tensor& out = {});

// Channels and colours.

REDSHANK_API Tensor extract_channel(const Tensor& image, int channel, const Tensor& out = {});
REDSHANK_API std::vector<Tensor> split(const Tensor& image);
REDSHANK_API Tensor merge(std::span<const Tensor> planes, const Tensor& out = {});

/// Formats of uint8, with the shape of one tensor that holds a frame of H x W.
enum class Format {
  Gray,  // H x W
  Rgb,   // H x W x 3
  Bgr,
  Rgba,  // H x W x 4
  Bgra,
  Nv12,  // 3H/2 x W: Y, then U and V in pairs
  Nv21,  // 3H/2 x W: Y, then V and U in pairs
  I420,  // 3H/2 x W: Y, then U, then V
  I444,  // 3H x W: Y, then U, then V
  Yuyv,  // H x W x 2
  Uyvy,
};

/// What Y, U and V mean. The full ranges are from 0 to 255, and the others' Y from 16 to 235.
enum class Matrix { Bt601, Bt709, Bt601Full, Bt709Full };

struct Frame {
  /// The whole frame, or only its Y if `chroma` is given.
  Tensor pixels{};
  Format format = Format::Rgb;
  Matrix matrix = Matrix::Bt601;

  /// Planes that lie apart: H/2 x W/2 x 2 for NV12 and NV21, or U and V for I420 and I444.
  std::vector<Tensor> chroma{};
};

/// The frame in another format, as one tensor. Its matrix also serves for a result in YUV.
REDSHANK_API Tensor cvt_color(const Frame& frame, Format format, const Tensor& out = {});

// Filters. A window of even size has its extra pixel before the centre.

struct Filtering {
  /// The result's, if it is not the function's default.
  std::optional<ElementType> type{};
  /// The sum is multiplied by this, and then has the offset added.
  double scale = 1;
  double offset = 0;
  Border border{};
};

/// The mean of each window, or else its sum.
REDSHANK_API Tensor box_filter(const Tensor& image, Size size, bool normalize = true,
                               const Filtering& filtering = {}, const Tensor& out = {});

/// A size is odd, or 0 to follow from its sigma. A sigma of 0 follows from its size.
REDSHANK_API Tensor gaussian_blur(const Tensor& image, Size size, std::array<double, 2> sigma = {},
                                  const Border& border = {}, const Tensor& out = {});

/// Correlates with a matrix of any real type: it is not flipped.
REDSHANK_API Tensor filter_2d(const Tensor& image, const Tensor& kernel,
                              const Filtering& filtering = {}, const Tensor& out = {});
REDSHANK_API Tensor sep_filter_2d(const Tensor& image, std::span<const float> kernel_x,
                                  std::span<const float> kernel_y, const Filtering& filtering = {},
                                  const Tensor& out = {});

// Derivatives of the given orders. By default uint8 gives int16, and any other type float32.
REDSHANK_API Tensor sobel(const Tensor& image, int dx, int dy, int size = 3,
                          const Filtering& filtering = {}, const Tensor& out = {});
REDSHANK_API Tensor scharr(const Tensor& image, int dx, int dy, const Filtering& filtering = {},
                           const Tensor& out = {});

/// A rectangle, or the elements of a matrix that are not zero. A side is at most 255.
using Window = std::variant<Size, Tensor>;

/// The element at `rank` in each sorted window. -1 is the last.
REDSHANK_API Tensor rank_filter(const Tensor& image, const Window& window, std::int64_t rank,
                                const Border& border = {BorderMode::Replicate},
                                const Tensor& out = {});
REDSHANK_API Tensor median_blur(const Tensor& image, const Window& window,
                                const Border& border = {BorderMode::Replicate},
                                const Tensor& out = {});

// The least and the greatest of each window. Without a border, what lies outside is left out.
REDSHANK_API Tensor erode(const Tensor& image, const Window& window = Size{3, 3},
                          const std::optional<Border>& border = {}, const Tensor& out = {});
REDSHANK_API Tensor dilate(const Tensor& image, const Window& window = Size{3, 3},
                           const std::optional<Border>& border = {}, const Tensor& out = {});

/// Non-maximum suppression over 3x3: a pixel becomes zero unless it is at least as great as the
/// four before it in reading order, and greater than the four after.
REDSHANK_API Tensor local_maxima(const Tensor& image, const std::optional<Border>& border = {},
                                 const Tensor& out = {});

// Geometry.

/// The first four are OpenCV's. Warps take the first three.
enum class Interpolation { Nearest, Linear, Cubic, Area, PillowBilinear, PillowBicubic };

REDSHANK_API Tensor resize(const Tensor& image, Size size,
                           Interpolation interpolation = Interpolation::Linear,
                           const Border& border = {BorderMode::Replicate}, const Tensor& out = {});

struct Warping {
  Interpolation interpolation = Interpolation::Linear;
  Border border{BorderMode::Constant};
  /// Whether the matrix leads from the result to the image, and not the other way.
  bool inverse = false;
};

// Matrices are in row-major order. Whole coordinates are the centres of pixels.
REDSHANK_API Tensor warp_affine(const Tensor& image, const std::array<double, 6>& matrix, Size size,
                                const Warping& warping = {}, const Tensor& out = {});
REDSHANK_API Tensor warp_perspective(const Tensor& image, const std::array<double, 9>& matrix,
                                     Size size, const Warping& warping = {},
                                     const Tensor& out = {});

/// Each pixel is the image at the coordinates that the two maps hold for it.
REDSHANK_API Tensor remap(const Tensor& image, const Tensor& map_x, const Tensor& map_y,
                          Interpolation interpolation = Interpolation::Linear,
                          const Border& border = {BorderMode::Constant}, const Tensor& out = {});

/// Blurs, and halves each side, rounding up.
REDSHANK_API Tensor pyr_down(const Tensor& image, const Border& border = {},
                             const Tensor& out = {});

/// The reverse. Each side doubles, or is one less if `size` says so. The default border is
/// OpenCV's: Reflect101 at the top and left, and Replicate elsewhere.
REDSHANK_API Tensor pyr_up(const Tensor& image, std::optional<Size> size = {},
                           const std::optional<Border>& border = {}, const Tensor& out = {});

/// Four steps of this scale make a half.
inline constexpr double kOrbScale = 0.8408964152537145;

/// A copy of the image, and then ever smaller ones. A scale of a half uses pyr_down(). Any greater
/// one blurs over 5x5 and resizes linearly.
REDSHANK_API std::vector<Tensor> gaussian_pyramid(const Tensor& image, int levels,
                                                  double scale = 0.5, const Border& border = {});

/// For uint8 or float32: what each level of a Gaussian pyramid adds to the next, in int16 or
/// float32, and then its last level.
REDSHANK_API std::vector<Tensor> laplacian_pyramid(const Tensor& image, int levels,
                                                   const Border& border = {});
REDSHANK_API Tensor laplacian_reconstruct(std::span<const Tensor> pyramid, const Tensor& out = {});

// From a frame to a model's input, and back.

enum class Fit {
  Stretch,
  Letterbox,   // keeps the proportions, and pads both sides
  CenterCrop,  // keeps the proportions, and cuts both sides
};

/// Which part of a frame goes where in a model's input.
struct Framing {
  std::optional<Rect> crop{};
  Fit fit = Fit::Stretch;
  /// For CenterCrop: what the shorter side is resized to. By default the input is just covered.
  std::optional<std::int64_t> shorter_side{};
};

enum class TensorLayout { Nchw, Nhwc };

struct Preprocessing {
  Framing framing{};
  Interpolation interpolation = Interpolation::Linear;
  /// The result's channels: Rgb, Bgr or Gray. The scalars are in their order.
  Format color = Format::Rgb;
  /// An element is (pixel * scale - mean) / deviation.
  double scale = 1.0 / 255;
  Scalar mean = 0;
  Scalar deviation = 1;
  /// The pixel where the frame does not reach.
  Scalar padding = 114;
  TensorLayout layout = TensorLayout::Nchw;
  /// Float32, Float16, UInt8 or Int8.
  ElementType type = ElementType::Float32;
};

/// A batch of one image. `out` may lack the batch's axis.
REDSHANK_API Tensor preprocess(const Frame& frame, Size size,
                               const Preprocessing& preprocessing = {}, const Tensor& out = {});

// Boxes are N x 4 of any real type: left, top, right and bottom, where a pixel is one unit wide.

/// Takes boxes from an input of `size` back to the frame that it was made from, and clips them to
/// the crop. The result is float32.
REDSHANK_API Tensor restore_boxes(const Tensor& boxes, Size frame_size, Size size,
                                  const Framing& framing = {});

struct Suppression {
  /// A box goes if its intersection over union with a better one that stays is above this.
  double iou_threshold = 0.5;
  /// A box goes unless its score is above this.
  std::optional<double> score_threshold{};
  /// If given, boxes suppress only those of their own class.
  Tensor classes{};
  std::optional<std::int64_t> limit{};
};

/// The int64 indices of the boxes that stay, best first.
REDSHANK_API Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                                        const Suppression& suppression = {});

// Statistics.

/// Counts in int64, over equal bins from range[0] up to but without range[1]. There is a column for
/// each channel, if the image has that axis.
REDSHANK_API Tensor calc_hist(const Tensor& image, std::int64_t bins = 256,
                              std::array<double, 2> range = {0, 256});

/// For one channel of uint8.
REDSHANK_API Tensor equalize_hist(const Tensor& image, const Tensor& out = {});

/// For uint8: the int32 sum of all that is above and left of each corner of a pixel, so each side
/// is one longer. Sums wrap, which leaves the sum of any rectangle right as long as that fits.
REDSHANK_API Tensor integral(const Tensor& image, const Tensor& out = {});

/// One of each for every channel.
struct Moments {
  std::vector<double> mean{};
  std::vector<double> deviation{};
};

REDSHANK_API Moments mean_std_dev(const Tensor& image);

struct Extremes {
  double min = 0;
  double max = 0;
  Point min_location{};
  Point max_location{};
};

/// For one channel. Locations are the first in reading order. NaN is passed over, and if there is
/// nothing else, the values are NaN and the locations (-1, -1).
REDSHANK_API Extremes min_max_loc(const Tensor& image);

// Features. Points are N x 2, as x and y, and float32 when they are results.

struct Canny {
  int aperture = 3;  // 3, 5 or 7
  bool l2_gradient = false;
  Border border{BorderMode::Replicate};
};

/// For uint8: one channel, which is 255 on edges.
REDSHANK_API Tensor canny(const Tensor& image, double low, double high, const Canny& options = {},
                          const Tensor& out = {});

struct Harris {
  int block_size = 3;
  int aperture = 3;  // 3, 5 or 7
  double k = 0.04;
  Border border{};
};

/// For one channel of uint8 or float32: the response of each pixel, in float32.
REDSHANK_API Tensor corner_harris(const Tensor& image, const Harris& options = {},
                                  const Tensor& out = {});

struct CornerSelection {
  std::optional<std::int64_t> max_corners{};
  /// A corner's response exceeds this share of the greatest.
  double quality = 0.01;
  double min_distance = 1;
  /// Or else the response is the lesser eigenvalue, and `k` is unused.
  bool use_harris = false;
  Harris response{};
};

/// Points, best first.
REDSHANK_API Tensor good_features_to_track(const Tensor& image,
                                           const CornerSelection& selection = {});

/// FAST's corners, with nine of sixteen, in one channel of uint8. The result is N x 3: x, y and the
/// greatest threshold at which each is a corner.
REDSHANK_API Tensor fast_corners(const Tensor& image, int threshold = 10, bool suppress = true);

/// Histograms of oriented gradients, for uint8. The defaults are those of Dalal and Triggs.
struct Hog {
  Size window{64, 128};
  Size block{16, 16};
  Size block_stride{8, 8};
  Size cell{8, 8};
  int bins = 9;
  bool signed_gradient = false;
  bool gamma_correction = true;
  /// From one window to the next. By default it is a cell.
  std::optional<Size> stride{};
};

/// The float32 descriptor of each window, as rows x columns x length, in OpenCV's order.
REDSHANK_API Tensor hog_descriptors(const Tensor& image, const Hog& hog = {});

struct HogSearch {
  /// The least score of a window that is found.
  double threshold = 0;
  /// The image shrinks by this from one search to the next, 64 times at most. 1 searches once.
  double scale = 1.05;
  /// Like windows merge, and stay if there are more than this. 0 keeps every window as it is.
  int group_threshold = 2;
};

struct Detections {
  Tensor boxes{};
  Tensor scores{};
};

/// Scores windows with a linear classifier: a weight for each element of a descriptor, and perhaps
/// a bias after those. The best come first.
REDSHANK_API Detections hog_detect(const Tensor& image, std::span<const float> weights,
                                   const Hog& hog = {}, const HogSearch& search = {});

struct Tracking {
  Size window{21, 21};
  /// How often the images are halved, at most.
  int max_level = 3;
  int iterations = 30;
  /// A step shorter than this is the last.
  double epsilon = 0.01;
  /// A point is lost if its window has less texture, by OpenCV's measure.
  double min_eigenvalue = 1e-4;
  /// Where to start looking for each point. By default it is where the point was.
  Tensor guesses{};
};

struct Tracks {
  Tensor points{};
  /// Booleans. The other two mean nothing where this is false.
  Tensor found{};
  /// The mean absolute difference between the two windows.
  Tensor errors{};
};

/// Pyramidal Lucas-Kanade, for one channel of uint8.
REDSHANK_API Tracks calc_optical_flow_pyr_lk(const Tensor& previous, const Tensor& next,
                                             const Tensor& points, const Tracking& tracking = {});

}  // namespace redshank::vision
