// The sorted form of eight-bit weights, which makes a saturating multiply exact.
//
// AVX2's quickest product adds two neighbouring products of bytes in 16 bits. Whatever the
// activations, that cannot saturate if the two weights' positive parts sum to at most 128 and their
// negative parts to at least -128. Most pairs are like that. Any other has two weights of one sign,
// and is *flipped*: since a * w = (255 - a) * -w + 255 * w, its first weight is stored negated, its
// first activation is complemented by a mask, and the constant joins the column's offset. That
// costs a vector of products one instruction more than its three.
//
// Where weights are small, as they are when a whole tensor has one scale, the products of two steps
// fit in 16 bits together. Such *twins* need five instructions in place of six.
//
// Integer sums may be taken in any order, so a panel's steps are sorted by kind, and each kind has
// a loop of its own. A panel starts with every step's position along the depth, as a
// uint32. From the next cache line come the steps: two vectors of weights, and then a byte of mask
// for each pair of each vector that is flipped.
#pragma once

#include "kernels/integer_tile.h"

namespace redshank::kernels::REDSHANK_ISA {

/// In the order in which they are stored. Twins are neighbours.
enum StepKind : uint8_t { kTwin, kPlain, kFlipBoth, kFlipLeft, kFlipRight };

inline constexpr uint32_t kWeightBias = 0;

constexpr bool flips(int kind, int vector) {
  return kind == kFlipBoth || kind == (vector == 0 ? kFlipLeft : kFlipRight);
}

constexpr Index step_bytes(int kind) {
  return kStepBytes + (Index{flips(kind, 0)} + Index{flips(kind, 1)}) * Index{sizeof(PanelBytes)};
}

inline Index step_count(const IntegerPanel& panel) {
  Index count = 0;
  for (const uint32_t steps : panel.steps) count += steps;
  return count;
}

/// The bytes before a panel's first step.
inline Index positions_bytes(const IntegerPanel& panel) {
  return whole_cache_lines(step_count(panel) * Index{sizeof(uint32_t)});
}

/// How often a tile steps its fetcher.
inline Index fetch_count(const IntegerPanel& panel) {
  return step_count(panel) - panel.steps[kTwin] / 2;
}

template <int Height>
struct SortedProduct {
  Bits (&sums)[Height][kPanelVectors];
  const uint8_t* const (&rows)[Height];
  const uint32_t* positions;
  const char* weights;

  [[nodiscard]] Bits activations(int r, Index position) const {
    return broadcast_word(rows[r] + position);
  }

  [[nodiscard]] Bits vector(Index v) const { return read<Bits>(weights + v * sizeof(Bits)); }

  [[nodiscard]] Bits mask(Index m) const {
    return __builtin_bit_cast(
        Bits, widen_bytes(read<PanelBytes>(weights + kStepBytes + m * sizeof(PanelBytes))));
  }

  /// A single row reads each weight once and in order, which the hardware follows best unaided.
  static void fetch(Fetcher& next) {
    if constexpr (Height > 1) next.step();
  }

  void add_twins(uint32_t count, Fetcher& next) {
    for (const uint32_t* const end = positions + count; positions != end; positions += 2) {
      fetch(next);
      const Bits first[] = {vector(0), vector(1)};
      const Bits second = vector(2);
      const Index places[] = {positions[0], positions[1]};
      weights += 2 * kStepBytes;

      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) {
        const Bits x = activations(r, places[0]);
        const Bits y = activations(r, places[1]);
        add_twin(sums[r][0], x, first[0], y, second);
        // No register is left for the last vector, so each row reads it anew.
        weights = opaque(weights);
        add_twin(sums[r][1], x, first[1], y, read<Bits>(weights - sizeof(Bits)));
      }
    }
  }

  static void add_twin(Bits& sum, Bits x, Bits first, Bits y, Bits second) {
    const Bits partial = multiply_bytes(x, first);
    add_to(sum, sum_of_partial(add_partials(partial, multiply_bytes(y, second))));
  }

  template <StepKind Kind>
  void add_steps(uint32_t count, Fetcher& next) {
    for (const uint32_t* const end = positions + count; positions != end; ++positions) {
      fetch(next);
      const Bits left = vector(0);
      const Bits right = vector(1);
      const Bits left_mask = flips(Kind, 0) ? mask(0) : Bits{};
      const Bits right_mask = flips(Kind, 1) ? mask(Kind == kFlipBoth ? 1 : 0) : Bits{};
      const Index place = *positions;
      weights += step_bytes(Kind);

      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) {
        const Bits x = activations(r, place);
        Bits terms[] = {x ^ left_mask, x ^ right_mask};
        terms[0] = multiply_bytes(terms[0], left);
        terms[1] = multiply_bytes(terms[1], right);
        terms[0] = sum_of_partial(terms[0]);
        terms[1] = sum_of_partial(terms[1]);
        add_to(sums[r][0], terms[0]);
        add_to(sums[r][1], terms[1]);
      }
    }
  }
};

template <int Height>
void add_products(IntegerTile<Height>& tile, const uint8_t* const (&rows)[Height],
                  const IntegerPanel& panel, const char* start, Fetcher& next) {
  SortedProduct<Height> product{tile.sums, rows, reinterpret_cast<const uint32_t*>(start),
                                start + positions_bytes(panel)};
  product.add_twins(panel.steps[kTwin], next);
  product.template add_steps<kPlain>(panel.steps[kPlain], next);
  product.template add_steps<kFlipBoth>(panel.steps[kFlipBoth], next);
  product.template add_steps<kFlipLeft>(panel.steps[kFlipLeft], next);
  product.template add_steps<kFlipRight>(panel.steps[kFlipRight], next);
}

}  // namespace redshank::kernels::REDSHANK_ISA
