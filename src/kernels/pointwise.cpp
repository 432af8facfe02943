#include "kernels/functions.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// `function` takes a Vec or a Quad.
template <typename Function>
[[gnu::flatten, gnu::noinline]] void map_with(const Map& args, Function function) {
  const Rows<const float> in = args.in;
  const Rows<float> out = args.out;
  const bool contiguous = in.stride == args.columns && out.stride == args.columns;
  const Index rows = contiguous ? 1 : args.rows;
  const Index columns = contiguous ? args.rows * args.columns : args.columns;

  const auto apply = [&](Index r, Index c, auto from, auto to) {
    store(out.data + r * out.stride + c, function(load(in.data + r * in.stride + c, from)), to);
  };

  // Quads lie along the rows as far as they fit, and then down the columns that are left.
  const Index wide = columns / kQuadLanes * kQuadLanes;
  for (Index r = 0; wide > 0 && r < rows; ++r) {
    for (Index c = 0; c < wide; c += kQuadLanes) apply(r, c, QuadAt{}, QuadAt{});
  }
  for (Index c = wide; c < columns; c += kLanes) {
    const Index lanes = smaller(kLanes, columns - c);
    Index r = 0;
    for (; lanes == kLanes && r + 4 <= rows; r += 4)
      apply(r, c, QuadAt{in.stride}, QuadAt{out.stride});
    for (; r < rows; ++r) apply(r, c, lanes, lanes);
  }
}

template <bool UniformA, bool UniformB, typename Function>
[[gnu::flatten]] void zip_rows(const Zip& args, Function function) {
  for (Index r = 0; r < args.rows; ++r) {
    const float* const a = args.a.data + r * args.a.stride;
    const float* const b = args.b.data + r * args.b.stride;
    float* const out = args.out.data + r * args.out.stride;
    const Vec uniform_a = UniformA ? splat(*a) : Vec{};
    const Vec uniform_b = UniformB ? splat(*b) : Vec{};

    for_each_vector(args.columns, [&](Index c, Index lanes) {
      const Vec x = UniformA ? uniform_a : load(a + c, lanes);
      const Vec y = UniformB ? uniform_b : load(b + c, lanes);
      store(out + c, function(x, y), lanes);
    });
  }
}

template <typename Function>
[[gnu::noinline]] void zip_with(const Zip& args, Function function) {
  if (args.a.uniform) {
    args.b.uniform ? zip_rows<true, true>(args, function) : zip_rows<true, false>(args, function);
  } else {
    args.b.uniform ? zip_rows<false, true>(args, function) : zip_rows<false, false>(args, function);
  }
}

}  // namespace

// NOLINTBEGIN(readability-avoid-return-with-void-value): a table reads best with one line a case

void map(const Map& args) {
  const float alpha = args.function.alpha;
  const float beta = args.function.beta;
  const auto ramp = [=](auto x) { return clamp(mul_add(x, alpha, splat(beta)), 0, 1); };
  const auto apply = [&](auto function) { map_with(args, function); };
  const auto apply_singly = [&](auto function) {
    apply([=](auto x) { return each(function, x); });
  };

  using enum UnaryKind;
  switch (args.function.kind) {
    case Identity: return apply([](auto x) { return x; });
    case Abs: return apply([](auto x) { return abs(x); });
    case Clamp: return apply([=](auto x) { return clamp(x, alpha, beta); });
    case Cube: return apply([](auto x) { return x * x * x; });
    case Elu:
      return apply_singly([=](Vec x) { return x < 0 ? expm1(at_most(x, Vec{})) * alpha : x; });
    case Erf: return apply_singly([](Vec x) { return erf(x); });
    case Exp: return apply([](auto x) { return exp(x); });
    case Gelu: return apply([](auto x) { return gelu(x); });
    case GeluTanh: return apply([](auto x) { return gelu_tanh(x); });
    case HardSigmoid: return apply(ramp);
    case HardSwish: return apply([=](auto x) { return x * ramp(x); });
    case LeakyRelu: return apply_singly([=](Vec x) { return x < 0 ? x * alpha : x; });
    case Log: return apply_singly([](Vec x) { return log(x); });
    case Mish: return apply_singly([](Vec x) { return x * tanh(softplus(x)); });
    case Negate: return apply_singly([](Vec x) { return -x; });
    case Reciprocal: return apply([](auto x) { return 1 / x; });
    case Sigmoid: return apply([](auto x) { return 1 / logistic_divisor(x, 1); });
    case Softplus: return apply_singly([](Vec x) { return softplus(x); });
    case Sqrt: return apply_singly([](Vec x) { return sqrt(x); });
    case Square: return apply([](auto x) { return x * x; });
    case Swish: return apply([=](auto x) { return x / logistic_divisor(x, alpha); });
    case Tanh: return apply([](auto x) { return tanh(x); });
  }
}

void zip(const Zip& args) {
  if (args.columns == 0) return;

  using enum BinaryKind;
  switch (args.kind) {
    case Add: return zip_with(args, [](Vec a, Vec b) { return a + b; });
    case Subtract: return zip_with(args, [](Vec a, Vec b) { return a - b; });
    case Multiply: return zip_with(args, [](Vec a, Vec b) { return a * b; });
    case Divide: return zip_with(args, [](Vec a, Vec b) { return a / b; });
    case Min: return zip_with(args, [](Vec a, Vec b) { return minimum(a, b); });
    case Max: return zip_with(args, [](Vec a, Vec b) { return maximum(a, b); });
    case PRelu: return zip_with(args, [](Vec a, Vec b) { return a < 0 ? a * b : a; });
  }
}

// NOLINTEND(readability-avoid-return-with-void-value)

}  // namespace redshank::kernels::REDSHANK_ISA
