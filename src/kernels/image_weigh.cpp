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
  if (args.ties_up && args.out_depth != Depth::Int16) {
    // Truncation is the floor of all that does not saturate to zero.
    REDSHANK_UNROLL
    for (int v = 0; v < 4; ++v) {
      const Vec raised = sums[v] + 0.5F;
      values[v] =
          __builtin_convertvector(at_most(raised > 0 ? raised : Vec{}, splat(0x1p16F)), Ints);
    }
  } else {
    REDSHANK_UNROLL
    for (int v = 0; v < 4; ++v) {
      values[v] = to_nearest(sums[v]);
      if (args.ties_up)
        values[v] = sums[v] - to_reals(values[v]) == 0.5F ? values[v] + 1 : values[v];
    }
  }
  switch (args.out_depth) {
    case Depth::UInt8: store_saturated(static_cast<uint8_t*>(to), values); break;
    case Depth::Int16: store_saturated(static_cast<int16_t*>(to), values); break;
    default: store_saturated(static_cast<uint16_t*>(to), values); break;
  }
}

/// A kernel's runs and weights. Unless `Count` is 0, they are copied, so they stay in registers.
template <int Count, typename In, typename Weight>
class TapList {
 public:
  TapList(const void* const* runs, const Weight* weights, Index count)
      : runs_(runs), weights_(weights), count_(count) {
    for (int t = 0; t < Count; ++t) {
      own_runs_[t] = runs[t];
      own_weights_[t] = filled(weights[t]);
    }
  }

  /// Calls add(run, weight) for each.
  template <typename Add>
  void for_each(Index offset, Add add) const {
    if constexpr (Count == 0) {
      for (Index t = 0; t < count_; ++t)
        add(static_cast<const In*>(runs_[t]) + offset, filled(weights_[t]));
    } else {
      REDSHANK_UNROLL
      for (int t = 0; t < Count; ++t)
        add(static_cast<const In*>(own_runs_[t]) + offset, own_weights_[t]);
    }
  }

 private:
  const void* const* runs_;
  const Weight* weights_;
  Index count_;
  const void* own_runs_[Count + 1] = {};
  VectorOf<Weight> own_weights_[Count + 1] = {};
};

/// Calls body<Count>(), with 0 for a count that has no code of its own.
template <typename Body>
void with_taps(Index taps, Body body) {
  switch (taps) {
    case 1: return body.template operator()<1>();
    case 2: return body.template operator()<2>();
    case 3: return body.template operator()<3>();
    case 5: return body.template operator()<5>();
    default: return body.template operator()<0>();
  }
}

// These take their arguments by value, so that a store cannot be thought to change them.

template <typename In, int Taps>
[[gnu::noinline, gnu::flatten]] void weigh_runs_of(const WeighRuns args) {
  const TapList<Taps, In, float> taps(args.runs, args.weights, args.taps);
  const bool scales = args.scale != 1 || args.offset != 0;
  cover_runs<kBlock>(args.count, args.out, bytes_of(args.out_depth), [&](Index offset, void* to) {
    Vec sums[4] = {};
    taps.for_each(offset, [&](const In* run, Vec weight) {
      REDSHANK_UNROLL
      for (Index v = 0; v < 4; ++v)
        sums[v] = mul_add(load_reals(run + v * kLanes), weight, sums[v]);
    });
    if (scales) {
      REDSHANK_UNROLL
      for (Vec& sum : sums) sum = mul_add(sum, args.scale, splat(args.offset));
    }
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

template <typename In, int Taps>
[[gnu::noinline, gnu::flatten]] void weigh_shorts_of(const WeighShorts args) {
  constexpr Index kWords = kLanesOf<uint16_t>;
  const TapList<Taps, In, int16_t> taps(args.runs, args.weights, args.taps);
  cover_runs<4 * kWords>(args.count, args.out, bytes_of(args.out_depth),
                         [&](Index offset, void* to) {
                           Words sums[4] = {};
                           taps.for_each(offset, [&](const In* run, VectorOf<int16_t> weight) {
                             REDSHANK_UNROLL
                             for (Index v = 0; v < 4; ++v)
                               sums[v] += load_words(run + v * kWords) * as<Words>(weight);
                           });
                           store_sums(args, sums, to);
                         });
}

}  // namespace

void weigh_runs(const WeighRuns& args) {
  switch (args.in_depth) {
    case Depth::Int16: weigh_runs_of<int16_t, 0>(args); break;
    case Depth::UInt16: weigh_runs_of<uint16_t, 0>(args); break;
    case Depth::UInt8:
      with_taps(args.taps, [&]<int Taps>() { weigh_runs_of<uint8_t, Taps>(args); });
      break;
    default: with_taps(args.taps, [&]<int Taps>() { weigh_runs_of<float, Taps>(args); }); break;
  }
}

void weigh_shorts(const WeighShorts& args) {
  with_taps(args.taps, [&]<int Taps>() {
    args.in_depth == Depth::UInt8 ? weigh_shorts_of<uint8_t, Taps>(args)
                                  : weigh_shorts_of<uint16_t, Taps>(args);
  });
}

}  // namespace redshank::kernels::REDSHANK_ISA
