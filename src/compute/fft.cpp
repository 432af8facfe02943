#include "compute/fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <optional>

#include "base/cpu.h"

namespace redshank::compute {
namespace {

/// The radices of the passes, if `length` has no larger factor. The even ones come last, so that
/// the middle bin is found by sums and differences alone, and is real for a real signal.
std::optional<Extents> radices_of(Index length) {
  Extents radices;
  for (const Index radix : {7, 5, 3, 4, 2}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

/// A quick length that holds the convolution of two signals of `length`.
Index convolution_length(Index length) {
  const auto multiple_of = [&](Index odd) {
    return odd * static_cast<Index>(std::bit_ceil<std::uint64_t>(ceil_div(2 * length - 1, odd)));
  };
  return std::min({multiple_of(1), multiple_of(3), multiple_of(5)});
}

/// exp(-2 pi i turn(k) / period) for k in [0, count), where each turn is in [0, period). Quarter
/// turns are exact.
template <typename T, typename Turn>
std::vector<T> roots_of_unity(Index count, Index period, const Turn& turn) {
  std::vector<T> roots(2 * count);
  for (Index k = 0; k < count; ++k) {
    const Index quarters = 4 * turn(k);
    const double angle =
        std::numbers::pi / 2 * static_cast<double>(quarters % period) / static_cast<double>(period);
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    const double cycle[] = {cosine, -sine, -cosine, sine, cosine};
    roots[k] = static_cast<T>(cycle[quarters / period]);
    roots[count + k] = static_cast<T>(cycle[quarters / period + 1]);
  }
  return roots;
}

/// Multiplies the first elements of each signal by `factors`.
template <typename T>
void multiply(kernels::Rows<T> signals, const std::vector<T>& factors, Index width) {
  const Index count = std::ssize(factors) / 2;
  T* __restrict const re = signals.data;
  T* __restrict const im = signals.data + signals.stride;
  const auto step = [&](Index i, T a, T b) {
    const T real = re[i] * a - im[i] * b;
    im[i] = re[i] * b + im[i] * a;
    re[i] = real;
  };

  if (width == 1) {
    for (Index k = 0; k < count; ++k) step(k, factors[k], factors[count + k]);
    return;
  }
  for (Index k = 0; k < count; ++k) {
    const T a = factors[k];
    const T b = factors[count + k];
    for (Index s = 0; s < width; ++s) step(k * width + s, a, b);
  }
}

void butterflies(const kernels::Butterflies<float>& args) { active_kernels().butterflies(args); }
void butterflies(const kernels::Butterflies<double>& args) {
  active_kernels().butterflies_float64(args);
}

}  // namespace

template <typename T>
Fft<T>::Fft(Index length)
    : length_(length),
      room_(radices_of(length) ? length : convolution_length(length)),
      radices_(radices_of(room_).value_or(Extents{})),
      roots_(roots_of_unity<T>(room_, room_, [](Index k) { return k; })) {
  if (room_ != length_) plan_convolution();
}

template <typename T>
void Fft<T>::plan_convolution() {
  const Index period = 2 * length_;
  chirp_ = roots_of_unity<T>(length_, period, [&](Index k) { return k * k % period; });

  // The filter also carries the inverse transform's scale.
  std::vector<T> taps(2 * room_);
  for (Index k = 0; k < length_; ++k) {
    for (const Index place : {k, (room_ - k) % room_}) {
      taps[place] = chirp_[k] / static_cast<T>(room_);
      taps[room_ + place] = -chirp_[length_ + k] / static_cast<T>(room_);
    }
  }

  filter_.resize(taps.size());
  Signals signals{taps.data(), room_};
  Signals spare{filter_.data(), room_};
  run_passes(signals, spare, 1);
  if (signals.data == taps.data()) filter_ = std::move(taps);
}

template <typename T>
void Fft<T>::run_passes(Signals& signals, Signals& spare, Index width) const {
  Index done = 1;
  for (const Index radix : radices_) {
    butterflies(kernels::Butterflies<T>{.in = {signals.data, signals.stride},
                                        .out = spare,
                                        .roots = {roots_.data(), room_},
                                        .root_step = done,
                                        .radix = radix,
                                        .groups = room_ / (done * radix),
                                        .run = done * width});
    std::swap(signals, spare);
    done *= radix;
  }
}

template <typename T>
typename Fft<T>::Signals Fft<T>::operator()(Signals signals, Signals spare, Index width) const {
  if (room_ == length_) {
    run_passes(signals, spare, width);
    return signals;
  }

  multiply(signals, chirp_, width);
  for (T* const row : {signals.data, signals.data + signals.stride})
    std::fill(row + length_ * width, row + room_ * width, 0);
  run_passes(signals, spare, width);
  multiply(signals, filter_, width);

  signals = exchanged(signals);
  run_passes(signals, spare, width);
  signals = exchanged(signals);
  multiply(signals, chirp_, width);
  return signals;
}

template class Fft<float>;
template class Fft<double>;

}  // namespace redshank::compute
