#include "kernels/low_bit.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/index.h"
#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

struct Form {
  Index depth;
  Index bits;
  Index block;
  WeightType scale_type;
  ZeroPoints zero_points;
};

constexpr Form kForms[] = {
    {0, 4, 32, WeightType::Float32, ZeroPoints::Uniform},
    {5, 4, 32, WeightType::Float32, ZeroPoints::Uniform},
    {43, 4, 16, WeightType::Float16, ZeroPoints::Bytes},
    {83, 4, 64, WeightType::BFloat16, ZeroPoints::Floats},
    {43, 8, 16, WeightType::BFloat16, ZeroPoints::Uniform},
    {64, 8, 32, WeightType::Float32, ZeroPoints::Bytes},
};

/// A matrix in guarded panels, laid out from the description in low_bit.h.
class Weights {
 public:
  using Codes = std::function<Index(Index k, Index column)>;

  Weights(const Table& table, Guard guard, const Form& form, Index columns, Codes codes = {})
      : width_(table.panel_width),
        codes_(std::move(codes)),
        b_(lay_out(form)),
        memory_(guard, 1, bytes(columns), bytes(columns)) {
    b_.data = reinterpret_cast<const uint8_t*>(memory_.data());
    std::fill_n(memory_.data(), bytes(columns), std::byte{});
    for (Index column = 0; column < columns; ++column) {
      for (Index k = 0; k < form.depth; ++k) write(k, column);
    }
  }

  [[nodiscard]] LowBitPanels from(Index column = 0) const {
    LowBitPanels rest = b_;
    rest.data += column / width_ * b_.panel_stride;
    return rest;
  }

  [[nodiscard]] double code(Index k, Index column) const {
    const Index any = codes_ ? codes_(k, column) : (k * 37 + column * 101 + k * column) / 3;
    return static_cast<double>(any & ((1 << b_.bits) - 1));
  }

  /// Every type holds these exactly.
  [[nodiscard]] static float scale(Index block, Index column) {
    return (column % 3 == 0 ? -1.0F : 1.0F) * (1 + static_cast<float>((block + column) % 16) / 16);
  }

  [[nodiscard]] float zero_point(Index block, Index column) const {
    if (b_.zero_points == ZeroPoints::Uniform) return b_.zero_point;
    const auto whole = static_cast<float>((block * 7 + column * 85) % (1 << b_.bits));
    return b_.zero_points == ZeroPoints::Floats ? whole + 0.25F : whole;
  }

 private:
  [[nodiscard]] LowBitPanels lay_out(const Form& form) const {
    LowBitPanels b{.depth = form.depth,
                   .bits = form.bits,
                   .block = form.block,
                   .group = std::min(form.block, kLargestGroup),
                   .scale_type = form.scale_type,
                   .zero_points = form.zero_points,
                   .zero_point = 8};
    constexpr Index kZeroPointSizes[] = {0, 1, 4};
    b.zero_point_offset = width_ * (form.scale_type == WeightType::Float32 ? 4 : 2);
    b.code_offset = b.zero_point_offset + width_ * kZeroPointSizes[static_cast<int>(b.zero_points)];
    b.block_stride = b.code_offset + width_ * b.block * b.bits / 8;
    b.panel_stride = ceil_div(b.depth, b.block) * b.code_offset +
                     width_ * round_up(b.depth, b.group) * b.bits / 8;
    return b;
  }

  [[nodiscard]] Index bytes(Index columns) const {
    return ceil_div(columns, width_) * b_.panel_stride;
  }

  void write(Index k, Index column) {
    const Index lane = column % width_;
    const Index index = k / b_.block;
    std::byte* const block =
        memory_.data() + column / width_ * b_.panel_stride + index * b_.block_stride;

    const auto bits = std::bit_cast<uint32_t>(scale(index, column));
    const uint32_t float16 = (bits >> 16U & 0x8000U) | 0x3c00U | (bits >> 13U & 0x3ffU);
    const uint32_t narrow = b_.scale_type == WeightType::Float16 ? float16 : bits >> 16U;
    if (b_.scale_type == WeightType::Float32) {
      std::memcpy(block + lane * 4, &bits, 4);
    } else {
      std::memcpy(block + lane * 2, &narrow, 2);
    }

    const float zero = zero_point(index, column);
    std::byte* const zeros = block + b_.zero_point_offset;
    if (b_.zero_points == ZeroPoints::Bytes) zeros[lane] = std::byte{static_cast<uint8_t>(zero)};
    if (b_.zero_points == ZeroPoints::Floats) std::memcpy(zeros + lane * 4, &zero, 4);

    const Index bit = k % b_.block * b_.bits;
    block[b_.code_offset + (bit / 32 * width_ + lane) * 4 + bit % 32 / 8] |=
        std::byte{static_cast<uint8_t>(code(k, column))} << bit % 8;
  }

  Index width_;
  Codes codes_;
  LowBitPanels b_;
  GuardedRows memory_;
};

/// Activations in guarded groups.
template <typename T>
class Groups {
 public:
  Groups(Guard guard, void (*kernel)(const Grouping<T>&), const Matrix& a, const LowBitPanels& b)
      : count_(ceil_div(b.depth, b.group)),
        memory_(guard, a.rows, count_ * kSize, (count_ + 1) * kSize) {
    kernel({a.in(), a.rows, b, {reinterpret_cast<Group<T>*>(memory_.data()), count_ + 1}});
  }

  [[nodiscard]] Rows<const Group<T>> from(Index row = 0) const {
    return {reinterpret_cast<const Group<T>*>(memory_.data()) + row * (count_ + 1), count_ + 1};
  }

 private:
  static constexpr Index kSize = sizeof(Group<T>);

  Index count_;
  GuardedRows memory_;
};

/// Checks a product against its two sums, and that a window of it has the same bits.
template <typename T>
void check_product(const Table& table, Guard guard, void (*group)(const Grouping<T>&),
                   void (*multiply)(const LowBitProduct<T>&), const Matrix& a, const Weights& b,
                   Index columns, const Epilogue& epilogue = {}) {
  const Groups<T> groups(guard, group, a, b.from());
  const Matrix c(guard, a.rows, columns, 3, {});
  multiply({a.rows, columns, groups.from(), b.from(), c.out(), epilogue});
  ASSERT_TRUE(matches(c, [&](Index r, Index n) {
    ExpectedSum sum;
    for (Index k = 0; k < a.columns; ++k) {
      const Index block = k / b.from().block;
      const double scaled = double{a(r, k)} * Weights::scale(block, n);
      sum.add(scaled * b.code(k, n));
      sum.add(-scaled * b.zero_point(block, n));
    }
    return expected_epilogue(epilogue, sum, r, n);
  }));
  if (epilogue.bias != nullptr || epilogue.residual.data != nullptr) return;

  const Matrix singly(guard, a.rows, columns, 3, {});
  for (Index r = 0; r < a.rows; ++r) {
    for (Index n = 0; n < columns; n += table.panel_width) {
      multiply({1, std::min(table.panel_width, columns - n), groups.from(r), b.from(n),
                singly.out(r, n), epilogue});
    }
  }
  ASSERT_TRUE(same_bits(singly, c));
}

/// Rows and columns that reach every tile.
constexpr std::pair<Index, Index> kSizes[] = {{1, 1}, {1, 117}, {2, 51}, {3, 17}, {9, 23}};

/// Whole numbers, with 127 in every group, which are the same when they are quantised.
float whole_activation(Index row, Index k) {
  return k % 16 == 0 ? -127 : static_cast<float>((row * 53 + k * 29) % 255 - 127);
}

TEST_P(Kernels, group_floats_SumsEachGroup) {
  for (const Form& form : kForms) {
    const Matrix a = filled(2, form.depth, whole_activation);
    const LowBitPanels b{
        .depth = form.depth, .bits = form.bits, .group = form.block == 16 ? 16 : 32};
    const Groups<float> groups(guard(), table().low_bit->group_floats, a, b);
    for (Index first = 0; first < form.depth; first += b.group) {
      float sum = 0;
      for (Index k = first; k < std::min(first + b.group, form.depth); ++k) sum += a(1, k);
      ASSERT_EQ(groups.from(1).data[first / b.group].negated_sum, -sum);
    }
  }
}

TEST_P(Kernels, group_bytes_RoundsToTheNearestStepOfEachGroup) {
  constexpr Index kDepth = 75;
  for (const float size : {1e-30F, 1.0F, 1e28F}) {
    const Matrix a = random(1, kDepth, -size, size);
    const Groups<int8_t> groups(guard(), table().low_bit->group_bytes, a,
                                {.depth = kDepth, .bits = 8});
    for (Index k = 0; k < kDepth; ++k) {
      const Group<int8_t>& group = groups.from().data[k / kLargestGroup];
      ASSERT_EQ(std::abs(std::ranges::max(group.values, {}, [](int x) { return std::abs(x); })),
                127);
      ASSERT_NEAR(group.values[k % kLargestGroup], double{a[k]} / group.scale,
                  0.5 + 127 * 4 * kRounding);
    }
  }
}

TEST_P(Kernels, group_bytes_KeepsZerosAndNan) {
  const auto group_of = [](float value) {
    return *Groups<int8_t>(guard(), table().low_bit->group_bytes, row_of({0, value, 0}),
                           {.depth = 3})
                .from()
                .data;
  };
  EXPECT_EQ(group_of(0).negated_sum, 0);
  EXPECT_EQ(group_of(1e-44F).negated_sum, 0);
  EXPECT_TRUE(std::isnan(group_of(kNan).scale));
}

TEST_P(Kernels, low_bit_by_floats_MultipliesInAnyWindow) {
  const LowBitTable& family = *table().low_bit;
  for (const Form& form : kForms) {
    for (const auto& [rows, columns] : kSizes) {
      check_product(table(), guard(), family.group_floats, family.low_bit_by_floats,
                    random(rows, form.depth), Weights(table(), guard(), form, columns), columns);
    }
  }
}

TEST_P(Kernels, low_bit_by_floats_AppliesTheEpilogue) {
  const LowBitTable& family = *table().low_bit;
  const Matrix bias = random(1, 19);
  const Matrix residual = random(5, 19);
  for (const Epilogue& epilogue : epilogues(bias, residual)) {
    check_product(table(), guard(), family.group_floats, family.low_bit_by_floats,
                  random(5, 5, -0.1F, 0.1F), Weights(table(), guard(), kForms[1], 19), 19,
                  epilogue);
  }
}

TEST_P(Kernels, low_bit_by_bytes_MultipliesInAnyWindow) {
  const LowBitTable& family = *table().low_bit;
  for (const Form& form : kForms) {
    for (const auto& [rows, columns] : kSizes) {
      check_product(table(), guard(), family.group_bytes, family.low_bit_by_bytes,
                    filled(rows, form.depth, whole_activation),
                    Weights(table(), guard(), form, columns), columns);
    }
  }
}

TEST_P(Kernels, low_bit_by_bytes_IsExactOnExtremeValues) {
  const LowBitTable& family = *table().low_bit;
  const Matrix a = filled(2, 32, [](Index row, Index) { return row == 0 ? 127.0F : -127.0F; });
  for (const Index bits : {4, 8}) {
    const Weights b(table(), guard(), {32, bits, 32, WeightType::Float32, ZeroPoints::Bytes}, 8,
                    [](Index, Index column) { return column % 2 * 255; });
    const Groups<int8_t> groups(guard(), family.group_bytes, a, b.from());
    const Matrix c = blank(2, 8);
    family.low_bit_by_bytes({2, 8, groups.from(), b.from(), c.out(), {}});
    ASSERT_TRUE(matches(c, [&](Index r, Index n) {
      const auto sum = static_cast<int64_t>(32 * a(r, 0) * (b.code(0, n) - b.zero_point(0, n)));
      return Expected{static_cast<float>(sum) * Weights::scale(0, n)};
    }));
  }
}

TEST_P(Kernels, expand_panel_GivesEachWeightWithOneRounding) {
  const Index width = table().panel_width;
  for (const Form& form : std::span(kForms).subspan(1)) {
    const Weights b(table(), guard(), form, width);
    std::vector<int32_t> blocks(form.depth);
    for (Index k = 0; k < form.depth; ++k)
      blocks[k] = static_cast<int32_t>(k % ceil_div(form.depth, form.block));

    for (const int32_t* const given : {static_cast<int32_t*>(nullptr), blocks.data()}) {
      for (const Index first : {0, 3}) {
        const Matrix out = blank(form.depth - first, width, 0);
        table().low_bit->expand_panel({b.from(), first, out.rows, given, out.data()});
        ASSERT_TRUE(matches(out, [&](Index row, Index n) {
          const Index k = first + row;
          const Index block = given != nullptr ? given[k] : k / form.block;
          return Expected{static_cast<float>((b.code(k, n) - b.zero_point(block, n)) *
                                             Weights::scale(block, n))};
        }));
      }
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
