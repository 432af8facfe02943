#include "kernels/decoder.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

constexpr WeightType kTypes[] = {WeightType::Float32, WeightType::Float16, WeightType::BFloat16};

/// The value of a float16 that is not NaN, and whose sign is clear. Infinity reads as 2^16.
float from_float16(int bits) {
  const int exponent = std::max(bits >> 10, 1);
  return std::ldexp(static_cast<float>(bits - ((exponent - 1) << 10)), exponent - 25);
}

/// Random rows of a cache, in guarded memory, and room for their copy.
class Cache {
 public:
  Cache(Guard guard, WeightType type, Index count, Index depth, std::mt19937& generator)
      : type_(type),
        count_(count),
        depth_(depth),
        size_(type == WeightType::Float32 ? 4 : 2),
        rows_(guard, count, depth * size_, depth * size_),
        copy_(guard, count, depth * size_, depth * size_) {
    // Every type holds these exactly.
    for (Index i = 0; i < count * depth; ++i) {
      const auto half = static_cast<uint16_t>(0x3000 + generator() % 0x200 * 8);
      const auto sign = static_cast<uint16_t>(generator() & 0x8000);
      const float value = values_.emplace_back(from_float16(half) * (sign != 0 ? -1.0F : 1.0F));
      const auto whole = std::bit_cast<uint32_t>(value);
      const uint32_t narrow = type == WeightType::Float16 ? uint32_t{half} | sign : whole >> 16;
      std::memcpy(rows_.data() + i * size_, size_ == 4 ? &whole : &narrow, size_);
    }
  }

  double operator()(Index row, Index column) const { return values_[row * depth_ + column]; }

  [[nodiscard]] CachedRows copied() const {
    return {rows_.data(), type_, count_, depth_, copy_.data()};
  }
  [[nodiscard]] CachedRows row(Index index) const {
    return {rows_.data() + index * depth_ * size_, type_, 1, depth_};
  }
  [[nodiscard]] bool is_copied() const {
    return std::memcmp(rows_.data(), copy_.data(), count_ * depth_ * size_) == 0;
  }

 private:
  WeightType type_;
  Index count_;
  Index depth_;
  Index size_;
  GuardedRows rows_;
  GuardedRows copy_;
  std::vector<float> values_;
};

struct Size {
  Index queries;
  Index rows;
  Index depth;
};

constexpr Size kSizes[] = {{1, 1, 1},  {2, 3, 7},   {3, 4, 8},   {4, 9, 33}, {5, 18, 64},
                           {6, 7, 16}, {7, 17, 80}, {8, 6, 133}, {0, 5, 32}, {3, 0, 8}};

TEST_P(Kernels, score_keys_MultipliesEveryQueryByEveryKeyInAnyWindowAndCopiesTheKeys) {
  for (const WeightType type : kTypes) {
    for (const Size& size : kSizes) {
      const Matrix queries = random(size.queries, size.depth);
      const Cache keys(guard(), type, size.rows, size.depth, generator_);
      const Matrix scores = blank(size.queries, size.rows);
      table().decoder->score_keys({queries.in(), size.queries, keys.copied(), 0.5F, scores.out()});
      ASSERT_TRUE(keys.is_copied());
      ASSERT_TRUE(matches(scores, [&](Index q, Index k) {
        ExpectedSum sum;
        for (Index d = 0; d < size.depth; ++d) sum.add(0.5 * queries(q, d) * keys(k, d));
        return sum.result();
      }));

      const Matrix singly = blank(size.queries, size.rows);
      for (Index q = 0; q < size.queries; ++q) {
        for (Index k = 0; k < size.rows; ++k)
          table().decoder->score_keys({queries.in(q), 1, keys.row(k), 0.5F, singly.out(q, k)});
      }
      ASSERT_TRUE(same_bits(singly, scores));
    }
  }
}

TEST_P(Kernels, mix_values_AddsWeightedValuesInAnyWindowAndCopiesThem) {
  for (const WeightType type : kTypes) {
    for (const Size& size : kSizes) {
      const Matrix weights = random(size.queries, size.rows);
      const Cache values(guard(), type, size.rows, size.depth, generator_);
      const Matrix before = random(size.queries, size.depth);
      const Matrix totals = copy_of(before);
      table().decoder->mix_values({weights.in(), size.queries, values.copied(), totals.out()});
      ASSERT_TRUE(values.is_copied());
      ASSERT_TRUE(matches(totals, [&](Index q, Index d) {
        ExpectedSum sum;
        sum.add(before(q, d));
        for (Index k = 0; k < size.rows; ++k) sum.add(weights(q, k) * values(k, d));
        return sum.result();
      }));

      for (Index q = 0; q < size.queries; ++q) {
        for (Index k = 0; k < size.rows; ++k)
          table().decoder->mix_values({weights.in(q, k), 1, values.row(k), before.out(q)});
      }
      ASSERT_TRUE(same_bits(before, totals));
    }
  }
}

TEST_P(Kernels, narrow_RoundsToTheNearestFloat16AndTiesToEven) {
  std::vector<float> in;
  std::vector<int> wanted;
  const auto expect = [&](float value, int bits) {
    in.insert(in.end(), {value, -value});
    wanted.insert(wanted.end(), {bits, bits | 0x8000});
  };
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float tie = (from_float16(bits) + from_float16(bits + 1)) / 2;
    expect(from_float16(bits), bits);
    expect(std::nextafter(tie, 0.0F), bits);
    expect(tie, bits + bits % 2);
    expect(std::nextafter(tie, kInfinity), bits + 1);
  }
  expect(1e-40F, 0);
  expect(1e30F, 0x7c00);
  expect(kInfinity, 0x7c00);
  expect(std::bit_cast<float>(0x7f800001), 0x7e00);
  expect(std::bit_cast<float>(0x7fc06000), 0x7e03);

  std::vector<uint16_t> out(in.size());
  table().decoder->narrow({in.data(), out.data(), std::ssize(in)});
  for (std::size_t i = 0; i < in.size(); ++i) ASSERT_EQ(out[i], wanted[i]) << in[i];
}

TEST_P(Kernels, narrow_StaysWithinItsOperands) {
  for (const Index count : kWidths) {
    const Matrix in = filled(1, count, [](Index, Index c) { return from_float16(int(c)); });
    const GuardedRows memory(guard(), 1, 2 * count, 2 * count);
    auto* const out = reinterpret_cast<uint16_t*>(memory.data());
    table().decoder->narrow({in.data(), out, count});
    for (Index c = 0; c < count; ++c) ASSERT_EQ(out[c], c);
  }
}

}  // namespace
}  // namespace redshank::kernels
