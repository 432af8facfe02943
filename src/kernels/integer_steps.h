// The packed form of eight-bit weights, which makes a saturating multiply exact.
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

#include "kernels/integer_vec.h"

namespace redshank::kernels::REDSHANK_ISA {

/// In the order in which they are stored. Twins are neighbours.
enum StepKind : uint8_t { kTwin, kPlain, kFlipBoth, kFlipLeft, kFlipRight };

inline constexpr Index kStepBytes = kStepDepth * kPanelWidth;

constexpr bool flips(int kind, int vector) {
  return kind == kFlipBoth || kind == (vector == 0 ? kFlipLeft : kFlipRight);
}

constexpr Index step_bytes(int kind) {
  return kStepBytes + (Index{flips(kind, 0)} + Index{flips(kind, 1)}) * Index{sizeof(PanelBytes)};
}

constexpr Index whole_cache_lines(Index bytes) { return (bytes + 63) / 64 * 64; }

inline Index step_count(const IntegerPanel& panel) {
  Index count = 0;
  for (const uint32_t steps : panel.steps) count += steps;
  return count;
}

/// The bytes before a panel's first step.
inline Index positions_bytes(const IntegerPanel& panel) {
  return whole_cache_lines(step_count(panel) * Index{sizeof(uint32_t)});
}

}  // namespace redshank::kernels::REDSHANK_ISA
