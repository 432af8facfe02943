// The blending kernels, for every type that is resampled.
//
// Float and double take weights. The types of visit_size take none: their elements are only moved.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "base/cpu.h"
#include "base/index.h"
#include "redshank/element_type.h"

namespace redshank::compute {

using kernels::Blend;

/// Positions are 32-bit, so that a vector holds as many of them as of elements.
inline constexpr Index kMostPositions = std::numeric_limits<std::int32_t>::max();

/// A complex number is blended as two of this type. Any other type is its own.
inline ElementType part_of(ElementType type) {
  if (type == ElementType::Complex64) return ElementType::Float32;
  return type == ElementType::Complex128 ? ElementType::Float64 : type;
}

/// The same arguments, for the kernel that moves any four bytes.
inline Blend<float> as_floats(const Blend<std::uint32_t>& args) {
  return {.in = {reinterpret_cast<const float*>(args.in.data), args.in.stride},
          .out = {reinterpret_cast<float*>(args.out.data), args.out.stride},
          .positions = args.positions,
          .count = args.count,
          .breadth = args.breadth,
          .origin = args.origin,
          .extent = args.extent};
}

template <typename T>
void blend_rows(const Blend<T>& args) {
  const Index breadth = args.breadth;
  for (Index i = 0; i < args.count; ++i) {
    T* __restrict const out = args.out.data + i * args.out.stride;
    const auto source = [&](Index t) {
      const Index row = args.positions.data[t * args.positions.stride + i] - args.origin;
      return args.in.data + row * args.in.stride;
    };

    if constexpr (std::is_floating_point_v<T>) {
      std::fill_n(out, breadth, 0);
      for (Index t = 0; t < args.taps; ++t) {
        const T weight = args.weights.data[t * args.weights.stride + i];
        if (weight == 0) continue;
        const T* const in = source(t);
        for (Index j = 0; j < breadth; ++j) out[j] += in[j] * weight;
      }
    } else {
      std::copy_n(source(0), breadth, out);
    }
  }
}

template <typename T>
void blend_columns(const Blend<T>& shared) {
  const Blend<T> args = shared;  // a copy, which no store can be suspected of changing
  for (Index j = 0; j < args.breadth; ++j) {
    const T* const in = args.in.data + j * args.in.stride;
    T* const out = args.out.data + j * args.out.stride;
    for (Index i = 0; i < args.count; ++i) {
      if constexpr (std::is_floating_point_v<T>) {
        T sum = 0;
        for (Index t = 0; t < args.taps; ++t) {
          const T weight = args.weights.data[t * args.weights.stride + i];
          if (weight == 0) continue;
          sum += in[args.positions.data[t * args.positions.stride + i] - args.origin] * weight;
        }
        out[i] = sum;
      } else {
        out[i] = in[args.positions.data[i] - args.origin];
      }
    }
  }
}

inline void blend_rows(const Blend<float>& args) { active_kernels().blend_rows(args); }
inline void blend_columns(const Blend<float>& args) { active_kernels().blend_columns(args); }
inline void blend_rows(const Blend<std::uint32_t>& args) { blend_rows(as_floats(args)); }
inline void blend_columns(const Blend<std::uint32_t>& args) { blend_columns(as_floats(args)); }

}  // namespace redshank::compute
