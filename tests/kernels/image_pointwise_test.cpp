#include <numbers>

#include "kernels/image_fixture.h"

namespace redshank::kernels {
namespace {

constexpr Depth kEveryDepth[] = {Depth::UInt8, Depth::Int16, Depth::UInt16, Depth::Int32,
                                 Depth::Float32};

TEST_P(Kernels, convert_pixels_RoundsAndSaturatesOrWraps) {
  for (const Depth from : kEveryDepth) {
    for (const Depth to : kEveryDepth) {
      for (const Index count : {1, 64, 131}) {
        const Elements in = Elements::noise(guard(), from, count);
        const Elements out(guard(), to, count);
        table().image->convert_pixels({in.data(), from, out.data(), to, count});
        EXPECT_TRUE(out.are([&](Index i) { return in[i]; }));

        if (from == Depth::Int32 || to == Depth::Float32) continue;
        table().image->convert_pixels({in.data(), from, out.data(), to, count, 2.5F, -7, true});
        EXPECT_TRUE(out.are([&](Index i) { return wrapped(std::llrint(in[i] * 2.5 - 7), to); }));
      }
    }
  }
}

TEST_P(Kernels, convert_pixels_TakesNanAsTheLeast) {
  const Matrix in = row_of({kNan, kInfinity, -kInfinity, 3e9F});
  for (const Depth depth : {Depth::UInt8, Depth::Int16, Depth::Int32}) {
    const Elements out(guard(), depth, 4);
    table().image->convert_pixels({in.data(), Depth::Float32, out.data(), depth, 4});
    EXPECT_TRUE(out.are([](Index i) { return i % 2 == 0 ? -1e10 : 1e10; }));
  }
}

double paired(PairKind kind, double a, double b, Depth depth) {
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  switch (kind) {
    case PairKind::Add: return a + b;
    case PairKind::Subtract: return a - b;
    case PairKind::Difference: return std::abs(a - b);
    case PairKind::WrappingAdd: return wrapped(x + y, depth);
    case PairKind::WrappingSubtract: return wrapped(x - y, depth);
    case PairKind::WrappingMultiply: return wrapped(x * y, depth);
    case PairKind::And: return wrapped(x & y, depth);
    case PairKind::Or: return wrapped(x | y, depth);
    case PairKind::Xor: return wrapped(x ^ y, depth);
    case PairKind::Multiply: return a * b * 2;
    case PairKind::AddSquare: return a * a * 2 + b;
    case PairKind::Mix: return a * 2 + b * 3;
    case PairKind::Magnitude: return std::hypot(a, b);
    default: return std::atan2(b, a) / std::numbers::pi + (b < 0 ? 2 : 0);
  }
}

/// For noise, whose float32 is under 2^13.
double tolerance_of(PairKind kind) {
  switch (kind) {
    case PairKind::AddSquare: return 0x1p28 * kRounding;
    case PairKind::Magnitude: return 0x1p15 * kRounding;
    case PairKind::Phase: return 2 * 0x1p-22;
    default: return 0;
  }
}

TEST_P(Kernels, pair_pixels_FollowsEachKind) {
  for (const Depth depth : kDepths) {
    for (int number = 0; number <= static_cast<int>(PairKind::Phase); ++number) {
      const auto kind = static_cast<PairKind>(number);
      if (kind > PairKind::Multiply && (kind >= PairKind::AddSquare) != (depth == Depth::Float32))
        continue;
      for (const Index count : {1, 64, 333}) {
        const Elements a = Elements::noise(guard(), depth, count);
        const Elements b = Elements::noise(guard(), depth, count, 1);
        const Elements out(guard(), depth, count, [&](Index i) { return a[i]; });
        table().image->pair_pixels({kind, depth, out.data(), b.data(), out.data(), count, 2, 3});
        EXPECT_TRUE(
            out.are([&](Index i) { return paired(kind, a[i], b[i], depth); }, tolerance_of(kind)))
            << "Kind " << number;
      }
    }
  }
}

TEST_P(Kernels, threshold_pixels_KeepsOrReplacesEachSide) {
  for (const Depth depth : kDepths) {
    for (const Index count : kCounts) {
      const Elements in = Elements::noise(guard(), depth, count);
      const Elements out(guard(), depth, count);
      const auto level = static_cast<float>(in[0]);
      table().image->threshold_pixels(
          {depth, in.data(), out.data(), count, level, {true, 9}, {false, 7}});
      EXPECT_TRUE(out.are([&](Index i) { return in[i] > level ? in[i] : 7; }));
      table().image->threshold_pixels(
          {depth, in.data(), out.data(), count, level, {false, 9}, {true, 7}});
      EXPECT_TRUE(out.are([&](Index i) { return in[i] > level ? 9 : in[i]; }));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
