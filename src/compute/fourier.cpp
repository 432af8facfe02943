#include "compute/fourier.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/require_memory.h"
#include "base/system.h"
#include "compute/lines.h"

namespace redshank::compute {
namespace {

/// A plan takes several times a signal's memory, and is made before any output is allocated.
constexpr Index kLongest = Index{1} << 27;

Index checked_length(Index length, Index element_size) {
  if (length > kLongest)
    fail(ErrorCode::NotImplemented, "is not implemented for a transform of {} points.", length);
  constexpr Index kLeastNumbersPerPoint = 6;  // of the roots, and of one seat's scratch
  require_memory(length, kLeastNumbersPerPoint * element_size);
  return length;
}

/// Lines are taken a vector at a time, for as long as they then stay in L2.
template <typename T>
Index width_for(Index lines, Index room) {
  const Index vector_bytes = std::max<Index>(active_kernels().lanes * Index{sizeof(float)}, 32);
  const bool fits = 4 * room * vector_bytes <= static_cast<Index>(system::level2_cache_size());
  return fits ? std::min<Index>(vector_bytes / sizeof(T), lines) : 1;
}

}  // namespace

// An odd cache line keeps the four rows from competing for the same sets.
template <typename T>
Fourier<T>::Fourier(const FourierShape& shape, int threads)
    : shape_(shape),
      fft_(checked_length(shape.length, sizeof(T))),
      threads_(threads),
      width_(width_for<T>(shape.outer * shape.inner, fft_.room())),
      row_size_(round_up(fft_.room() * width_, 2 * kCacheLine / sizeof(T)) +
                kCacheLine / sizeof(T)) {}

template <typename T>
SmallVector<Index, 16> Fourier<T>::starts(const SignalLines& lines, Index first,
                                          Index width) const {
  SmallVector<Index, 16> result;
  for (Index line = first; line < first + width; ++line) {
    result.push_back(line / shape_.inner * lines.outer_stride +
                     line % shape_.inner * lines.inner_stride);
  }
  return result;
}

template <typename T>
void Fourier<T>::load(const T* in, const T* window, Index first, Index width, Signals to) const {
  const Index length = shape_.length;
  const bool mirrored = !shape_.out.complex;
  const Index count = std::min(shape_.in.count, mirrored ? length / 2 + 1 : length);
  const Index stride = shape_.in.stride;
  const auto lines = starts(shape_.in, first, width);

  for (Index part = 0; part < 2; ++part) {
    T* __restrict const row = to.data + part * to.stride;
    const Index given = part == 0 || shape_.in.complex ? count : 0;
    for (Index s = 0; s < width && given > 0; ++s) {
      const T* const line = in + lines[s] + part;
      if (window == nullptr) {
        for (Index k = 0; k < given; ++k) row[k * width + s] = line[k * stride];
      } else {
        for (Index k = 0; k < given; ++k) row[k * width + s] = line[k * stride] * window[k];
      }
    }
    std::fill(row + given * width, row + length * width, 0);
    if (!mirrored) continue;

    // The first and the middle bin are their own conjugates, and so are real.
    const T sign = part == 0 ? 1 : -1;
    if (part == 1) std::fill_n(row, width, 0);
    if (part == 1 && length % 2 == 0) std::fill_n(row + length / 2 * width, width, 0);
    for (Index k = length / 2 + 1; k < length; ++k) {
      for (Index s = 0; s < width; ++s) row[k * width + s] = sign * row[(length - k) * width + s];
    }
  }
}

template <typename T>
void Fourier<T>::store(Signals from, Index first, Index width, T* out) const {
  const T scale = shape_.inverse ? 1 / static_cast<T>(shape_.length) : 1;
  const Index count = shape_.out.count;
  const Index stride = shape_.out.stride;
  const auto lines = starts(shape_.out, first, width);

  for (Index s = 0; s < width; ++s) {
    const T* const re = from.data + s;
    const T* const im = re + from.stride;
    T* __restrict const line = out + lines[s];
    if (!shape_.out.complex) {
      for (Index k = 0; k < count; ++k) line[k * stride] = re[k * width] * scale;
      continue;
    }
    for (Index k = 0; k < count; ++k) {
      line[k * stride] = re[k * width] * scale;
      line[k * stride + 1] = im[k * width] * scale;
    }
  }
}

template <typename T>
void Fourier<T>::operator()(const T* in, const T* window, T* out, void* scratch, Crew& crew) const {
  const Index lines = shape_.outer * shape_.inner;
  const auto oriented = [&](Signals signals) {
    return shape_.inverse ? Fft<T>::exchanged(signals) : signals;
  };

  crew.for_ranges(
      ceil_div(lines, width_), grain_of(4 * row_size_), [&](Index first, Index last, int seat) {
        const Signals signals{static_cast<T*>(scratch) + 4 * row_size_ * seat, row_size_};
        const Signals spare{signals.data + 2 * row_size_, row_size_};
        for (Index line = first * width_; line < last * width_; line += width_) {
          const Index width = std::min(width_, lines - line);
          load(in, window, line, width, signals);
          store(oriented(fft_(oriented(signals), spare, width)), line, width, out);
        }
      });
}

template class Fourier<float>;
template class Fourier<double>;

}  // namespace redshank::compute
