// The fast Fourier transform of complex signals of any length.
//
// A length whose prime factors are at most 7 takes Stockham's passes, which need no reordering. Any
// other becomes a convolution of such a length, by Bluestein's method. Several signals may be
// interleaved, which fills the vectors in every pass and changes no bit of any result.
#pragma once

#include <vector>

#include "base/layout.h"
#include "kernels/kernels.h"

namespace redshank::compute {

/// Serves float and double.
template <typename T>
class Fft {
 public:
  /// Real parts in row 0 and imaginary ones in row 1. Element k of signal s is at k * width + s.
  using Signals = kernels::Rows<T>;

  explicit Fft(Index length);

  /// The elements that each signal needs room for.
  [[nodiscard]] Index room() const { return room_; }

  /// Transforms `width` signals, with `spare` as more room. Gives the one of the two that holds the
  /// result.
  [[nodiscard]] Signals operator()(Signals signals, Signals spare, Index width) const;

  /// Exchanges real and imaginary parts. Done before and after a transform, that inverts it, but
  /// for a factor of the length.
  static Signals exchanged(Signals signals) {
    return {signals.data + signals.stride, -signals.stride};
  }

 private:
  /// Transforms signals that fill their room. The two change places if the result is in `spare`.
  void run_passes(Signals& signals, Signals& spare, Index width) const;
  void plan_convolution();

  Index length_;
  Index room_;
  Extents radices_;

  // Each holds real parts, and then as many imaginary ones.
  std::vector<T> roots_;
  std::vector<T> chirp_;   // exp(-pi i k^2 / length)
  std::vector<T> filter_;  // the transform of its conjugate, over the room
};

}  // namespace redshank::compute
