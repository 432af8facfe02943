#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

inline void store_sums(const WeighRuns& args, const Vec (&sums)[4], void* to) {
  if (args.out_depth == Depth::Float32) {
    REDSHANK_UNROLL
    for (Index v = 0; v < 4; ++v) store(static_cast<float*>(to) + v * kLanes, sums[v]);
    return;
  }

  Ints values[4];
  REDSHANK_UNROLL
  for (int v = 0; v < 4; ++v) {
    values[v] = to_nearest(sums[v]);
    if (args.ties_up) values[v] = sums[v] - to_reals(values[v]) == 0.5F ? values[v] + 1 : values[v];
  }
  switch (args.out_depth) {
    case Depth::UInt8: store_saturated(static_cast<uint8_t*>(to), values); break;
    case Depth::Int16: store_saturated(static_cast<int16_t*>(to), values); break;
    default: store_saturated(static_cast<uint16_t*>(to), values); break;
  }
}

// These take their arguments by value, so that a store cannot be thought to change them.

template <typename In>
void weigh_runs_of(const WeighRuns args) {
  cover_runs<kBlock>(args.count, args.out, bytes_of(args.out_depth), [&](Index offset, void* to) {
    Vec sums[4] = {};
    for (Index t = 0; t < args.taps; ++t) {
      const In* const run = static_cast<const In*>(args.runs[t]) + offset;
      const Vec weight = splat(args.weights[t]);
      REDSHANK_UNROLL
      for (Index v = 0; v < 4; ++v)
        sums[v] = mul_add(load_reals(run + v * kLanes), weight, sums[v]);
    }
    REDSHANK_UNROLL
    for (Vec& sum : sums) sum = mul_add(sum, args.scale, splat(args.offset));
    store_sums(args, sums, to);
  });
}

inline void store_sums(const WeighShorts& args, const Words (&sums)[4], void* to) {
  if (args.out_depth == Depth::UInt8) {
    const auto half = static_cast<uint16_t>((1 << args.shift) / 2);
    REDSHANK_UNROLL
    for (Index v = 0; v < 4; v += 2) {
      write(static_cast<uint8_t*>(to) + v * kLanesOf<uint16_t>,
            words_to_bytes((sums[v] + half) >> args.shift, (sums[v + 1] + half) >> args.shift));
    }
  } else if (args.out_depth == Depth::Float32) {
    struct Halves {
      uint16_t of[2][kLanes];
    };
    REDSHANK_UNROLL
    for (Index v = 0; v < 8; ++v)
      store(static_cast<float*>(to) + v * kLanes, load_reals(as<Halves>(sums[v / 2]).of[v % 2]));
  } else {
    REDSHANK_UNROLL
    for (Index v = 0; v < 4; ++v) write(static_cast<char*>(to) + v * kVectorBytes, sums[v]);
  }
}

template <typename In>
void weigh_shorts_of(const WeighShorts args) {
  constexpr Index kWords = kLanesOf<uint16_t>;
  const Index element_bytes = bytes_of(args.out_depth);
  cover_runs<4 * kWords>(args.count, args.out, element_bytes, [&](Index offset, void* to) {
    Words sums[4] = {};
    for (Index t = 0; t < args.taps; ++t) {
      const In* const run = static_cast<const In*>(args.runs[t]) + offset;
      const Words weight = filled(static_cast<uint16_t>(args.weights[t]));
      REDSHANK_UNROLL
      for (Index v = 0; v < 4; ++v) sums[v] += load_words(run + v * kWords) * weight;
    }
    store_sums(args, sums, to);
  });
}

}  // namespace

void weigh_runs(const WeighRuns& args) {
  with_depth(args.in_depth, [&]<typename In>() { weigh_runs_of<In>(args); });
}

void weigh_shorts(const WeighShorts& args) {
  args.in_depth == Depth::UInt8 ? weigh_shorts_of<uint8_t>(args) : weigh_shorts_of<uint16_t>(args);
}

}  // namespace redshank::kernels::REDSHANK_ISA
