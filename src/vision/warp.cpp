// The general sampler: each row of a result is sampled at a row of coordinates.

#include <algorithm>
#include <cmath>
#include <limits>

#include "vision/border.h"
#include "vision/offload.h"

namespace redshank::vision {
namespace {

using Matrix3 = std::array<double, 9>;

/// The coordinates of a row.
struct Line {
  const float* xs;
  const float* ys;
};

/// Columns [first, end).
struct Stretch {
  Index first = 0;
  Index end = 0;

  [[nodiscard]] Index length() const { return end - first; }
};

/// The longest stretch of a row whose taps all lie in the image, or else have no weight.
Stretch find_inside(Line row, Index count, Size size, Index taps) {
  const auto is_inside = [&](float place, Index side) {
    const auto last = static_cast<float>(side - 1);
    if (taps == 1) return place > -0.5F && place < last + 0.5F;
    const float margin = taps == 4 && place != std::floor(place) ? 1 : 0;
    return place >= margin && place <= last - margin;
  };

  Stretch longest;
  for (Stretch current; current.end < count;) {
    const Index x = current.end++;
    if (!is_inside(row.xs[x], size.width) || !is_inside(row.ys[x], size.height))
      current.first = current.end;
    if (current.length() > longest.length()) longest = current;
  }
  return longest;
}

/// The largest rectangle within a stretch of each row.
Rect largest_rectangle(std::span<const Stretch> rows) {
  const Index height = std::ssize(rows);
  Rect best;
  for (Index top = 0; top < height; ++top) {
    Stretch common = rows[top];
    for (Index y = top; y < height && common.length() * (height - top) > best.width * best.height;
         ++y) {
      common = {std::max(common.first, rows[y].first), std::min(common.end, rows[y].end)};
      if (common.length() * (y + 1 - top) > best.width * best.height)
        best = {common.first, top, common.length(), y + 1 - top};
    }
  }
  return best;
}

kernels::SamplePixels sampling_of(const Call& call, const Image& in, Interpolation interpolation,
                                  const Border& border) {
  call.require(interpolation <= Interpolation::Cubic,
               "the interpolation must be nearest, linear or cubic.");
  call.require(std::abs(in.stride) * (in.height - 1) + in.row_bytes() <=
                   std::numeric_limits<std::int32_t>::max(),
               "the image must span less than 2 GiB.");

  const Surround surround = surround_of(call, border, in);
  kernels::SamplePixels task{.image = {in.row<std::uint8_t>(0), in.stride},
                             .width = in.width,
                             .height = in.height,
                             .channels = in.channels,
                             .depth = in.depth(),
                             .taps = Index{1} << static_cast<int>(interpolation),
                             .outside = surround.outside};
  std::ranges::copy(surround.value.values, task.constant);
  return task;
}

/// Each thread calls make() once, and what that gives for the coordinates of each of its rows. A
/// device finds those from `source`.
template <typename Make>
Tensor sample(Call& call, const Image& in, Size size, Interpolation interpolation,
              const Border& border, const Tensor& out, const Coordinates& source,
              const Make& make) {
  const kernels::SamplePixels sampling = sampling_of(call, in, interpolation, border);
  const Image result = call.output(out, in.with_size(size));
  if (Offload* const device = call.device()) {
    device->sample(in, source, sampling.taps, surround_of(call, border, in), result);
    return call.finish();
  }

  std::vector<Stretch> inside(border.valid != nullptr ? size.height : 0);

  call.for_rows(size.height, 8 * result.row_elements() * sampling.taps, [&] {
    return [&, coordinates = make(), task = sampling](Index y) mutable {
      const Line row = coordinates(y);
      task.xs = row.xs;
      task.ys = row.ys;
      task.out = result.row(y);
      task.count = size.width;
      image_kernels().sample_pixels(task);
      if (!inside.empty()) inside[y] = find_inside(row, size.width, in.size(), task.taps);
    };
  });
  report_valid(border, largest_rectangle(inside));
  return call.finish();
}

Matrix3 inverse_of(const Call& call, const Matrix3& m) {
  Matrix3 inverse;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      const auto at = [&](int i, int j) { return m[(column + i) % 3 * 3 + (row + j) % 3]; };
      inverse[row * 3 + column] = at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
    }
  }

  const double determinant = m[0] * inverse[0] + m[1] * inverse[3] + m[2] * inverse[6];
  call.require(determinant != 0, "the matrix has no inverse.");
  for (double& element : inverse) element /= determinant;
  return inverse;
}

/// A matrix's scale means nothing, so it is taken out before float32 can overflow by it.
Matrix3 normalized(Matrix3 m) {
  const double scale = std::max({std::abs(m[6]), std::abs(m[7]), std::abs(m[8])});
  if (scale == 0) return m;
  for (double& element : m) element /= scale;
  return m;
}

Tensor warp(const char* function, const Tensor& image, const Matrix3& matrix, Size size,
            const Warping& warping, const Tensor& out) {
  Call call(function, Runs::Anywhere);
  const Image in = call.input(image);
  call.require_size(size, "the result");
  call.require_finite(matrix, "the matrix");
  const Matrix3 m = normalized(warping.inverse ? matrix : inverse_of(call, matrix));

  return sample(call, in, size, warping.interpolation, warping.border, out, m, [&] {
    return [&, scratch = Scratch(float_bytes(2 * size.width))](Index y) {
      kernels::TraceLine line{.xs = scratch.data<float>(),
                              .ys = scratch.data<float>() + size.width,
                              .count = size.width};
      for (Index i = 0; i < 3; ++i) {
        line.step[i] = static_cast<float>(m[3 * i]);
        line.origin[i] = static_cast<float>(m[3 * i + 1] * static_cast<double>(y) + m[3 * i + 2]);
      }
      image_kernels().trace_line(line);
      return Line{line.xs, line.ys};
    };
  });
}

}  // namespace

Tensor warp_affine(const Tensor& image, const std::array<double, 6>& matrix, Size size,
                   const Warping& warping, const Tensor& out) {
  Matrix3 whole{};
  std::ranges::copy(matrix, whole.begin());
  whole.back() = 1;
  return warp("warp_affine", image, whole, size, warping, out);
}

Tensor warp_perspective(const Tensor& image, const std::array<double, 9>& matrix, Size size,
                        const Warping& warping, const Tensor& out) {
  return warp("warp_perspective", image, matrix, size, warping, out);
}

Tensor remap(const Tensor& image, const Tensor& map_x, const Tensor& map_y,
             Interpolation interpolation, const Border& border, const Tensor& out) {
  Call call("remap", Runs::Anywhere);
  const Image in = call.input(image);
  const Image xs = call.gray_input(map_x, ElementType::Float32, "the map of x");
  const Image ys = call.gray_input(map_y, ElementType::Float32, "the map of y");
  call.require_alike(xs, ys, "the maps");
  return sample(call, in, xs.size(), interpolation, border, out, std::array{xs, ys},
                [&] { return [&](Index y) { return Line{xs.row<float>(y), ys.row<float>(y)}; }; });
}

}  // namespace redshank::vision
