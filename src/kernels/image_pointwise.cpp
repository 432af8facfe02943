#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

template <typename Body>
void with_any_depth(Depth depth, Body body) {
  depth == Depth::Int32 ? body.template operator()<int32_t>() : with_depth(depth, body);
}

/// The low bits of each lane, as a T has them.
template <typename T>
Ints wrapped(Ints v) {
  constexpr int kSpare = 32 - 8 * sizeof(T);
  const Bits high = as<Bits>(v) << kSpare;
  return kIsSigned<T> ? as<Ints>(high) >> kSpare : as<Ints>(high >> kSpare);
}

template <typename In, typename Out>
void convert_as(const ConvertPixels& args) {
  const bool scales = args.scale != 1 || args.offset != 0;
  const auto real = [scales, scale = splat(args.scale), offset = splat(args.offset)](const In* in) {
    return scales ? mul_add(load_reals(in), scale, offset) : load_reals(in);
  };
  const auto integer = [=](const In* in) {
    if constexpr (!kIsReal<In>) {
      if (!scales) return load_ints(in);
    }
    const Vec x = real(in);
    if constexpr (sizeof(Out) == 4)
      return x >= 0x1p31F ? filled(kGreatest<int32_t>) : to_nearest(x);
    return to_nearest(x);
  };

  const bool wraps = args.wraps;
  const auto block = [=](Out* out, const In* in) {
    if constexpr (kIsReal<Out>) {
      REDSHANK_UNROLL
      for (Index i = 0; i < kBlock; i += kLanes) store(out + i, real(in + i));
    } else {
      Ints values[4];
      REDSHANK_UNROLL
      for (Index v = 0; v < 4; ++v) {
        values[v] = integer(in + v * kLanes);
        if (wraps) values[v] = wrapped<Out>(values[v]);
      }
      store_saturated(out, values);
    }
  };
  map_blocks<kBlock>(args.count, block, static_cast<Out*>(args.out),
                     static_cast<const In*>(args.in));
}

template <typename T, typename Function>
void pair_with(const PairPixels& args, Function function) {
  const auto block = [=](T* out, const T* a, const T* b) {
    write(out, function(vector_at(a), vector_at(b)));
  };
  map_blocks<kLanesOf<T>>(args.count, block, static_cast<T*>(args.out),
                          static_cast<const T*>(args.a), static_cast<const T*>(args.b));
}

void pair_reals(const PairPixels& args) {
  const float alpha = args.alpha;
  const float beta = args.beta;
  const auto with = [&](auto function) { pair_with<float>(args, function); };
  switch (args.kind) {
    case PairKind::Add: with([](Vec a, Vec b) { return a + b; }); break;
    case PairKind::Subtract: with([](Vec a, Vec b) { return a - b; }); break;
    case PairKind::Difference: with([](Vec a, Vec b) { return abs(a - b); }); break;
    case PairKind::Multiply: with([=](Vec a, Vec b) { return a * b * alpha; }); break;
    case PairKind::AddSquare: with([=](Vec a, Vec b) { return mul_add(a * a, alpha, b); }); break;
    case PairKind::Mix: with([=](Vec a, Vec b) { return mul_add(a, alpha, b * beta); }); break;
    case PairKind::Magnitude: with([](Vec a, Vec b) { return sqrt(mul_add(a, a, b * b)); }); break;
    default: with([=](Vec a, Vec b) { return turns_to(a, b) * alpha; }); break;
  }
}

template <typename T>
void multiply_integers(const PairPixels& args) {
  const auto block = [alpha = args.alpha](T* out, const T* a, const T* b) {
    Ints products[4];
    REDSHANK_UNROLL
    for (Index v = 0; v < 4; ++v)
      products[v] = to_nearest(load_reals(a + v * kLanes) * load_reals(b + v * kLanes) * alpha);
    store_saturated(out, products);
  };
  map_blocks<kBlock>(args.count, block, static_cast<T*>(args.out), static_cast<const T*>(args.a),
                     static_cast<const T*>(args.b));
}

template <typename T>
void pair_unsigned(const PairPixels& args) {
  using V = VectorOf<T>;
  const auto with = [&](auto function) { pair_with<T>(args, function); };
  switch (args.kind) {
    case PairKind::Add: return with([](V a, V b) { return a + lesser(b, ~a); });
    case PairKind::Subtract: return with([](V a, V b) { return greater(a, b) - b; });
    case PairKind::Difference: return with([](V a, V b) { return greater(a, b) - lesser(a, b); });
    case PairKind::Multiply: multiply_integers<T>(args); break;
    case PairKind::WrappingAdd: return with([](V a, V b) { return a + b; });
    case PairKind::WrappingSubtract: return with([](V a, V b) { return a - b; });
    case PairKind::WrappingMultiply: return with([](V a, V b) { return a * b; });
    case PairKind::And: return with([](V a, V b) { return a & b; });
    case PairKind::Or: return with([](V a, V b) { return a | b; });
    default: return with([](V a, V b) { return a ^ b; });
  }
}

/// A sum saturates if its second term is first clamped to what the first leaves room for.
void pair_shorts(const PairPixels& args) {
  using V = VectorOf<int16_t>;
  constexpr int16_t kLow = kLeast<int16_t>;
  constexpr int16_t kHigh = kGreatest<int16_t>;
  const auto add = [](V a, V b) {
    return a + lesser(greater(b, kLow - lesser(a, V{})), kHigh - greater(a, V{}));
  };
  const auto subtract = [](V a, V b) {
    return a - lesser(greater(b, greater(a, ~V{}) - kHigh), lesser(a, ~V{}) - kLow);
  };

  const auto with = [&](auto function) { pair_with<int16_t>(args, function); };
  switch (args.kind) {
    case PairKind::Add: with(add); break;
    case PairKind::Subtract: with(subtract); break;
    case PairKind::Difference:
      with([=](V a, V b) { return subtract(greater(a, b), lesser(a, b)); });
      break;
    case PairKind::Multiply: multiply_integers<int16_t>(args); break;
    default: pair_unsigned<uint16_t>(args); break;
  }
}

}  // namespace

void convert_pixels(const ConvertPixels& args) {
  with_any_depth(args.in_depth, [&]<typename In>() {
    with_any_depth(args.out_depth, [&]<typename Out>() { convert_as<In, Out>(args); });
  });
}

void pair_pixels(const PairPixels& args) {
  switch (args.depth) {
    case Depth::UInt8: pair_unsigned<uint8_t>(args); break;
    case Depth::Int16: pair_shorts(args); break;
    case Depth::UInt16: pair_unsigned<uint16_t>(args); break;
    default: pair_reals(args); break;
  }
}

void threshold_pixels(const ThresholdPixels& args) {
  with_depth(args.depth, [&]<typename T>() {
    const auto outcome = [](ThresholdPixels::Outcome of) {
      const Bits kept = of.keeps ? ~Bits{} : Bits{};
      return [kept, value = as<Bits>(filled(static_cast<T>(of.value))) & ~kept](VectorOf<T> x) {
        return as<VectorOf<T>>((as<Bits>(x) & kept) | value);
      };
    };
    const auto block = [threshold = filled(static_cast<T>(args.threshold)),
                        above = outcome(args.above),
                        below = outcome(args.below)](T* out, const T* in) {
      const VectorOf<T> x = vector_at(in);
      write(out, x > threshold ? above(x) : below(x));
    };
    map_blocks<kLanesOf<T>>(args.count, block, static_cast<T*>(args.out),
                            static_cast<const T*>(args.in));
  });
}

}  // namespace redshank::kernels::REDSHANK_ISA
