#include <algorithm>
#include <limits>
#include <numeric>

#include "vision/offload.h"
#include "vision/stencil.h"

namespace redshank::vision {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A window's size, and its taps counted in reading order.
struct Mask {
  Size size;
  std::vector<Index> taps;

  [[nodiscard]] Index count() const { return std::ssize(taps); }
  [[nodiscard]] bool is_full() const { return count() == size.width * size.height; }
};

Mask mask_of(Call& call, const Window& window) {
  constexpr Index kMostWindow = 255;
  Mask mask;
  if (const auto* const size = std::get_if<Size>(&window)) {
    call.require_size(*size, "the window", kMostWindow);
    mask = {*size, std::vector<Index>(size->width * size->height)};
    std::iota(mask.taps.begin(), mask.taps.end(), 0);
    return mask;
  }

  const Tensor flags =
      call.numbers(std::get<Tensor>(window), {-1, -1}, "the window", ElementType::Bool);
  mask.size = {flags.shape()[1], flags.shape()[0]};
  call.require_size(mask.size, "the window", kMostWindow);
  for (Index tap = 0; const bool is_set : flags.elements<bool>()) {
    if (is_set) mask.taps.push_back(tap);
    ++tap;
  }
  call.require(mask.count() > 0, "the window is all zeros.");
  return mask;
}

/// The least or the greatest of a rectangle, one axis at a time, for one thread.
class RectangleExtreme {
 public:
  RectangleExtreme(const Image& in, Size window, bool greatest, const Surround& surround,
                   const Image& out)
      : in_(in),
        out_(out),
        greatest_(greatest),
        rows_(in, surround),
        margins_(in, Reach::of(window.width), surround.outside, to_pixel(surround.value, in.type)),
        row_(margins_.row_bytes()),
        down_(window.height),
        across_(window.width) {
    for (Index x = -Reach::of(window.width).before; const void*& run : across_)
      run = row_.data() + margins_.offset(x++);
  }

  void operator()(Index y) {
    for (Index source = y - Reach::of(std::ssize(down_)).before; const void*& run : down_)
      run = rows_.at(source++, rows_of(in_));
    fold(down_, row_.data() + margins_.offset());
    margins_.fill(row_.data());
    fold(across_, out_.row(y));
  }

 private:
  void fold(std::span<const void* const> runs, void* out) const {
    const Index taps = std::ssize(runs);
    image_kernels().rank_runs(
        {runs.data(), taps, greatest_ ? taps - 1 : 0, in_.depth(), out, in_.row_elements()});
  }

  const Image& in_;
  const Image& out_;
  bool greatest_;
  SurroundedRows rows_;
  Margins margins_;
  Scratch row_;
  std::vector<const void*> down_;
  std::vector<const void*> across_;
};

/// Calls select(runs, out) for each row.
template <typename Select>
void for_windows(Call& call, const Image& in, const Mask& mask, const Surround& surround,
                 const Image& out, const Select& select) {
  call.for_rows(in.height, in.row_elements() * mask.count(), [&] {
    return [&, stencil = Stencil(in, mask.size, surround),
            runs = std::vector<const void*>(mask.count())](Index y) mutable {
      stencil.move_to(y);
      std::ranges::transform(mask.taps, runs.begin(), [&](Index tap) { return stencil.run(tap); });
      select(runs.data(), out.row(y));
    };
  });
}

Tensor filter_by_rank(Call& call, const Tensor& image, const Mask& mask, Index rank,
                      const Border& border, const Tensor& out) {
  const Image in = call.input(image);
  const Surround surround = surround_of(call, border, in);
  const Image result = call.output(out, in);

  if (Offload* const device = call.device()) {
    device->stencil(in, {mask.size, mask.taps, Neighbourhood::Ranked{rank}}, surround, result);
  } else if (mask.is_full() && (rank == 0 || rank == mask.count() - 1)) {
    call.for_rows(in.height, in.row_elements() * (mask.size.width + mask.size.height),
                  [&] { return RectangleExtreme(in, mask.size, rank > 0, surround, result); });
  } else {
    for_windows(call, in, mask, surround, result, [&](const void* const* runs, void* to) {
      image_kernels().rank_runs({runs, mask.count(), rank, in.depth(), to, in.row_elements()});
    });
  }
  report_valid(border, in.size(), mask.size);
  return call.finish();
}

}  // namespace

Tensor rank_filter(const Tensor& image, const Window& window, std::int64_t rank,
                   const Border& border, const Tensor& out) {
  Call call("rank_filter", Runs::Anywhere);
  const Mask mask = mask_of(call, window);
  call.require(rank >= -mask.count() && rank < mask.count(),
               "the window has {} pixels, so it has no rank {}.", mask.count(), rank);
  return filter_by_rank(call, image, mask, rank < 0 ? rank + mask.count() : rank, border, out);
}

Tensor median_blur(const Tensor& image, const Window& window, const Border& border,
                   const Tensor& out) {
  Call call("median_blur", Runs::Anywhere);
  const Mask mask = mask_of(call, window);
  call.require(mask.count() % 2 == 1, "the window must have an odd number of pixels, not {}.",
               mask.count());
  return filter_by_rank(call, image, mask, mask.count() / 2, border, out);
}

Tensor erode(const Tensor& image, const Window& window, const std::optional<Border>& border,
             const Tensor& out) {
  Call call("erode", Runs::Anywhere);
  return filter_by_rank(call, image, mask_of(call, window), 0,
                        border.value_or(Border{BorderMode::Constant, kInfinity}), out);
}

Tensor dilate(const Tensor& image, const Window& window, const std::optional<Border>& border,
              const Tensor& out) {
  Call call("dilate", Runs::Anywhere);
  const Mask mask = mask_of(call, window);
  return filter_by_rank(call, image, mask, mask.count() - 1,
                        border.value_or(Border{BorderMode::Constant, -kInfinity}), out);
}

Tensor local_maxima(const Tensor& image, const std::optional<Border>& border, const Tensor& out) {
  Call call("local_maxima", Runs::Anywhere);
  const Border chosen = border.value_or(Border{BorderMode::Constant, -kInfinity});
  const Image in = call.input(image);
  const Surround surround = surround_of(call, chosen, in);
  const Image result = call.output(out, in);

  const Mask mask = mask_of(call, Size{3, 3});
  if (Offload* const device = call.device()) {
    device->stencil(in, {mask.size, mask.taps, Neighbourhood::Peak{}}, surround, result);
    return call.finish();
  }
  for_windows(call, in, mask, surround, result, [&](const void* const* runs, void* to) {
    image_kernels().keep_peaks({runs, false, in.depth(), to, in.row_elements()});
  });
  report_valid(chosen, in.size(), mask.size);
  return call.finish();
}

}  // namespace redshank::vision
