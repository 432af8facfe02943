// Fourier transforms of the lines of an array, which may be overlapping frames of a signal.
#pragma once

#include "base/crew.h"
#include "compute/fft.h"

namespace redshank::compute {

/// Element k of line (o, i) is at o * outer_stride + i * inner_stride + k * stride. If it is
/// complex, its imaginary part comes next.
struct SignalLines {
  Index outer_stride = 0;
  Index inner_stride = 0;
  Index stride = 0;
  Index count = 0;  // the elements in a line
  bool complex = false;
};

/// The input is cut or padded with zeros to `length`, and the output is the start of the result.
/// An inverse with a real output takes its input as the first half of a symmetric spectrum.
struct FourierShape {
  Index outer = 1;
  Index inner = 1;
  Index length = 1;
  bool inverse = false;
  SignalLines in{};
  SignalLines out{};
};

/// Serves float and double.
template <typename T>
class Fourier {
 public:
  /// The output is not empty.
  Fourier(const FourierShape& shape, int threads);

  [[nodiscard]] Index scratch_bytes() const { return 4 * row_size_ * sizeof(T) * threads_; }

  /// Each line is first multiplied by `window`, unless that is null.
  void operator()(const T* in, const T* window, T* out, void* scratch, Crew& crew) const;

 private:
  using Signals = typename Fft<T>::Signals;

  /// Where lines [first, first + width) start.
  [[nodiscard]] SmallVector<Index, 16> starts(const SignalLines& lines, Index first,
                                              Index width) const;

  void load(const T* in, const T* window, Index first, Index width, Signals to) const;
  void store(Signals from, Index first, Index width, T* out) const;

  FourierShape shape_;
  Fft<T> fft_;
  int threads_;
  Index width_;     // the lines that are transformed together
  Index row_size_;  // of each of a seat's four rows
};

}  // namespace redshank::compute
