#include <bit>
#include <cmath>
#include <cstring>

#include "base/index.h"
#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

void fill_with_noise(std::byte* data, Index size, std::mt19937& generator) {
  for (Index i = 0; i < size; ++i) data[i] = static_cast<std::byte>(generator());
}

testing::AssertionResult is_packed(const Pack& pack, Index width, Index size) {
  constexpr std::byte kZero[4] = {};
  for (Index k = 0; k < pack.depth; ++k) {
    for (Index n = 0; n < round_up(pack.columns, width); ++n) {
      const Index from = k * pack.depth_stride + n * pack.column_stride;
      const Index to = n / width * pack.panel_stride + k * width + n % width;
      const std::byte* const wanted =
          n < pack.columns ? static_cast<const std::byte*>(pack.source) + from * size : kZero;
      if (std::memcmp(static_cast<std::byte*>(pack.panels) + to * size, wanted, size) != 0) {
        return testing::AssertionFailure()
               << text("({},{}) of {}x{} is wrong", k, n, pack.depth, pack.columns);
      }
    }
  }
  return testing::AssertionSuccess();
}

TEST_P(Kernels, pack_WritesPanelsFromAnUnalignedMatrixOfAnyStrides) {
  const Index width = table().panel_width;
  for (const auto& [type, size] :
       {std::pair{WeightType::Float32, 4}, {WeightType::Float16, 2}, {WeightType::BFloat16, 2}}) {
    for (const Index depth : {1, 8, 37}) {
      for (const Index columns : {1, 7, 16, 35}) {
        for (const auto& [down, across] :
             {std::pair<Index, Index>{columns + 1, 1}, {1, depth}, {2, 2 * depth}, {0, 1}}) {
          // The odd byte misaligns the source, on the side that has no guard.
          const Index bytes = ((depth - 1) * down + (columns - 1) * across + 1) * size + 1;
          const GuardedRows source(guard(), 1, bytes, bytes);
          fill_with_noise(source.data(), bytes, generator_);
          const Index stride = (depth + 1) * width;
          const GuardedRows panels(guard(), ceil_div(columns, width), depth * width * size,
                                   stride * size);

          const Pack pack{source.data() + (guard() == Guard::Before ? 1 : 0),
                          type,
                          depth,
                          columns,
                          down,
                          across,
                          panels.data(),
                          stride};
          table().pack(pack);
          ASSERT_TRUE(is_packed(pack, width, size)) << "strides " << down << ", " << across;
        }
      }
    }
  }
}

TEST_P(Kernels, transpose_MovesEveryBitPattern) {
  for (const Index m : {0, 1, 3, 4, 8, 9, 23}) {
    for (const Index n : kWidths) {
      // Signalling NaNs, which arithmetic would change.
      const auto pattern = [](Index r, Index c) {
        return std::bit_cast<float>(static_cast<std::uint32_t>(0x7f800001 + r * 1000 + c));
      };
      const Matrix in = filled(m, n, pattern);
      const Matrix out = blank(n, m);
      table().transpose({in.in(), out.out(), m, n});
      ASSERT_TRUE(same_bits(out, filled(n, m, [&](Index c, Index r) { return pattern(r, c); })));
    }
  }
}

TEST_P(Kernels, stream_CopiesAtEveryAlignment) {
  // An operand ends at a guard page, so each length starts at another place in a cache line.
  for (Index n = 0; n < 70; ++n) {
    const Matrix in = filled(1, n, [](Index, Index c) { return static_cast<float>(c + 1); });
    const Matrix out = blank(1, n);
    table().stream({in.in().data, out.out().data, n});
    ASSERT_TRUE(same_bits(out, in));
  }
}

/// The value of a 16-bit float with that many bits of fraction, from its definition.
double decode(Index bits, int fraction_bits) {
  const Index one = Index{1} << fraction_bits;
  const Index top = 0x7fff / one;
  const Index exponent = (bits & 0x7fff) / one;
  const Index fraction = bits % one;
  double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : one + fraction,
                                static_cast<int>(exponent - top / 2 - fraction_bits));
  if (exponent == top) magnitude = fraction == 0 ? kInfinity : kNan;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

TEST_P(Kernels, widen_GivesEveryHalfItsExactValue) {
  constexpr Index kCount = 1 << 16;
  std::vector<std::uint16_t> halves(kCount);
  for (Index i = 0; i < kCount; ++i) halves[i] = i;

  for (const auto& [type, fraction_bits] :
       {std::pair{WeightType::Float16, 10}, {WeightType::BFloat16, 7}}) {
    const Matrix out = blank(1, kCount);
    table().widen({halves.data(), type, out.data(), kCount});
    EXPECT_TRUE(
        matches(out, [bits = fraction_bits](Index, Index i) { return Expected{decode(i, bits)}; }));
    EXPECT_TRUE(std::signbit(out[0x8000]));
  }
}

TEST_P(Kernels, widen_ReadsAnyCountAtAnyAlignment) {
  for (const Index count : kWidths) {
    for (const auto& [type, size] :
         {std::pair{WeightType::Float32, 4}, {WeightType::BFloat16, 2}}) {
      const Matrix values = filled(1, count, [](Index, Index i) { return static_cast<float>(i); });
      const GuardedRows memory(guard(), 1, count * size + 1, 0);
      std::byte* const in = memory.data() + (guard() == Guard::Before ? 1 : 0);
      for (Index i = 0; i < count; ++i) {
        std::memcpy(in + i * size, reinterpret_cast<std::byte*>(&values[i] + 1) - size, size);
      }

      const Matrix out = blank(1, count);
      table().widen({in, type, out.data(), count});
      ASSERT_TRUE(same_bits(out, values));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
