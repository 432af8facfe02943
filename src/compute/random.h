// Random tensors. Each element is a function of a key and its own position, so the work may be
// split between threads in any way. None of this is fit for secrets.
#pragma once

#include <cstdint>

#include "base/crew.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// A sequence of random words that may be read in any order: the SplitMix64 generator.
class RandomStream {
 public:
  /// Streams that differ in either argument are unrelated.
  RandomStream(std::uint64_t seed, std::uint64_t number) : key_(word(word(0, seed), number)) {}

  [[nodiscard]] std::uint64_t bits(Index position) const { return word(key_, position); }

  /// In [0, 1).
  [[nodiscard]] double fraction(Index position) const {
    return static_cast<double>(bits(position) >> 11) * 0x1p-53;
  }

 private:
  static std::uint64_t word(std::uint64_t key, std::uint64_t position) {
    std::uint64_t z = key + (position + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t key_;
};

/// `count` contiguous elements of a type in kReals.
struct Numbers {
  ElementType type;
  void* data;
  Index count;
};

/// Unless `out` is float64, it is drawn in float32, and so lies within 6.7 deviations.
void draw_normal(RandomStream stream, float mean, float deviation, const Numbers& out, Crew& crew);

/// From [low, high), but rounding to the type of `out` may give `high`.
void draw_uniform(RandomStream stream, float low, float high, const Numbers& out, Crew& crew);

/// Ones and zeros. Throws unless every probability is in [0, 1].
void draw_bernoulli(RandomStream stream, const Numbers& probabilities, const Numbers& out,
                    Crew& crew);

/// Multiplies each element by zero with probability `ratio`, and otherwise by 1 / (1 - ratio).
/// `kept` says which.
void drop_out(RandomStream stream, double ratio, const Numbers& in, const Numbers& out, bool* kept,
              Crew& crew);

/// Fills each of the rows of `out` with classes, drawn by the softmax of that row of `logits`.
/// Throws if a row has no softmax.
void draw_classes(RandomStream stream, Index rows, const Numbers& logits, const Numbers& out,
                  Crew& crew);

}  // namespace redshank::compute
