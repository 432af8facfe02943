// Four vectors that are computed in step.
//
// An elementary function is one long chain of dependent instructions, longer than a processor looks
// ahead. Written for a Quad, it becomes four chains, interleaved instruction by instruction, and
// runs about twice as fast. A function template over Vec or Quad gives the same bits for either.
#pragma once

#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {

struct Quad {
  Vec parts[4];
};

inline constexpr Index kQuadLanes = Index{4} * kLanes;

/// In the place of a count of lanes: four whole vectors, each `step` elements after the last.
struct QuadAt {
  Index step = kLanes;
};

inline Vec part(const Quad& quad, int i) { return quad.parts[i]; }
inline Vec part(Vec v, int /*i*/) { return v; }
inline Vec part(float x, int /*i*/) { return splat(x); }

template <typename... Operands>
concept AnyQuad = (__is_same(Operands, Quad) || ...);

/// Applies a function of vectors to operands that may be quads, vectors or scalars.
template <typename Function, typename... Operands>
inline auto each(Function function, Operands... operands) {
  if constexpr (AnyQuad<Operands...>) {
    return Quad{{function(part(operands, 0)...), function(part(operands, 1)...),
                 function(part(operands, 2)...), function(part(operands, 3)...)}};
  } else {
    return function(part(operands, 0)...);
  }
}

#define REDSHANK_LIFT(name, expression)                                \
  template <typename A, typename B>                                    \
    requires AnyQuad<A, B>                                             \
  inline Quad name(A left, B right) {                                  \
    return each([](Vec a, Vec b) { return expression; }, left, right); \
  }
REDSHANK_LIFT(operator+, a + b)
REDSHANK_LIFT(operator-, a - b)
REDSHANK_LIFT(operator*, a* b)
REDSHANK_LIFT(operator/, a / b)
REDSHANK_LIFT(at_least, at_least(a, b))
REDSHANK_LIFT(at_most, at_most(a, b))
REDSHANK_LIFT(with_sign, with_sign(a, b))
#undef REDSHANK_LIFT

template <typename A, typename B, typename C>
  requires AnyQuad<A, B, C>
inline Quad mul_add(A x, B y, C z) {
  return each([](Vec a, Vec b, Vec c) { return mul_add(a, b, c); }, x, y, z);
}

inline Quad abs(Quad x) {
  return each([](Vec v) { return abs(v); }, x);
}

inline Quad clamp(Quad x, float low, float high) { return at_most(at_least(x, low), high); }

inline Quad load(const float* from, QuadAt at) {
  return {{load(from), load(from + at.step), load(from + 2 * at.step), load(from + 3 * at.step)}};
}

inline void store(float* to, const Quad& quad, QuadAt at) {
  REDSHANK_UNROLL
  for (int i = 0; i < 4; ++i) store(to + i * at.step, quad.parts[i]);
}

}  // namespace redshank::kernels::REDSHANK_ISA
