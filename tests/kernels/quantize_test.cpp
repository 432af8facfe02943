#include "kernels/quantize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

constexpr ByteCoding kCodings[] = {
    {0.5F, 0, false}, {0.0371F, 255, false}, {0.25F, -128, true}, {0.0193F, 7, true}};

/// Bytes in guarded memory.
class Bytes {
 public:
  Bytes(Guard guard, Index count) : memory_(guard, 1, count, count) {}
  Bytes(Guard guard, Index count, std::mt19937& generator) : Bytes(guard, count) {
    std::generate_n(data(), count, [&] { return static_cast<uint8_t>(generator()); });
  }

  [[nodiscard]] uint8_t* data() const { return reinterpret_cast<uint8_t*>(memory_.data()); }

  [[nodiscard]] int code(Index i, const ByteCoding& coding) const {
    return coding.is_signed && data()[i] >= 128 ? data()[i] - 256 : data()[i];
  }
  [[nodiscard]] float value(Index i, const ByteCoding& coding) const {
    return static_cast<float>(code(i, coding) - coding.zero_point) * coding.scale;
  }

 private:
  GuardedRows memory_;
};

int least_code(const ByteCoding& coding) { return coding.is_signed ? -128 : 0; }

int saturated(float quotient, const ByteCoding& coding) {
  const double least = least_code(coding);
  const double code = std::nearbyint(double{quotient}) + coding.zero_point;
  return static_cast<int>(std::isnan(code) ? least : std::clamp(code, least, least + 255));
}

/// The coding of element i, where each has its own.
ByteCoding varied(ByteCoding coding, Index i) {
  coding.scale *= static_cast<float>(1 + i % 3);
  coding.zero_point = least_code(coding) + static_cast<int>(i * 37 % 256);
  return coding;
}

TEST_P(Kernels, quantize_bytes_RoundsTiesToEvenAndSaturates) {
  constexpr float kExtremes[] = {kNan, kInfinity, -kInfinity, 3e38F, -3e38F, 1e7F, -1e7F, -0.0F};
  for (const Index count : kWidths) {
    for (const ByteCoding& coding : kCodings) {
      const Matrix in = filled(1, count, [&](Index, Index i) {
        const auto halves = static_cast<float>(static_cast<int>(generator_() % 1200) - 600);
        return i % 4 == 3 ? kExtremes[generator_() % 8] : halves / 2 * coding.scale;
      });
      const Matrix own = filled(2, count, [&](Index row, Index i) {
        return row == 0 ? varied(coding, i).scale
                        : static_cast<float>(varied(coding, i).zero_point);
      });
      const Bytes same(guard(), count);
      const Bytes each(guard(), count);
      table().quantize->quantize_bytes({in.data(), same.data(), count, coding});
      table().quantize->quantize_bytes(
          {in.data(), each.data(), count, coding, &own(0, 0), &own(1, 0)});

      for (Index i = 0; i < count; ++i) {
        ASSERT_EQ(same.code(i, coding), saturated(in[i] / coding.scale, coding)) << in[i];
        ASSERT_EQ(each.code(i, coding), saturated(in[i] / own(0, i), varied(coding, i))) << in[i];
      }
    }
  }
}

TEST_P(Kernels, dequantize_bytes_RoundsOnce) {
  for (const Index count : kWidths) {
    for (const ByteCoding& coding : kCodings) {
      const Bytes in(guard(), count, generator_);
      const Matrix own = filled(2, count, [&](Index row, Index i) {
        return row == 0 ? varied(coding, i).scale
                        : static_cast<float>(varied(coding, i).zero_point);
      });
      const Matrix out = blank(2, count);
      table().quantize->dequantize_bytes({in.data(), &out(0, 0), count, coding});
      table().quantize->dequantize_bytes(
          {in.data(), &out(1, 0), count, coding, &own(0, 0), &own(1, 0)});

      ASSERT_TRUE(same_bits(out, filled(2, count, [&](Index row, Index i) {
                              return in.value(i, row == 0 ? coding : varied(coding, i));
                            })));
    }
  }
}

TEST_P(Kernels, find_range_IncludesZeroAndPassesNan) {
  for (const Index count : kWidths) {
    for (Index place = 0; place < count; ++place) {
      for (const float value : {-7.0F, 9.0F, kNan}) {
        const Matrix in = filled(1, count, [&](Index, Index i) { return i == place ? value : 0; });
        const Matrix range = blank(1, 2);
        table().quantize->find_range({in.data(), count, range.data(), &range[1]});
        ASSERT_TRUE(matches(range, [&](Index, Index end) {
          return Expected{end == 0 ? std::min(value, 0.0F) : std::max(value, 0.0F)};
        }));
      }
    }
  }
}

TEST_P(Kernels, zip_codes_EqualsTheFloatOperationOnDecodedValues) {
  using enum BinaryKind;
  for (const Index count : kWidths) {
    for (const BinaryKind kind : {Add, Subtract, Multiply}) {
      for (const ByteCoding& a_coding : kCodings) {
        const ByteCoding b_coding = kCodings[generator_() % 4];
        const ByteCoding coding = kCodings[generator_() % 4];
        const int least = least_code(coding) + static_cast<int>(generator_() % 2) * 40;
        const int most = least_code(coding) + 255 - static_cast<int>(generator_() % 2) * 40;
        const Bytes a(guard(), count, generator_);
        const Bytes b(guard(), count, generator_);
        const Bytes out(guard(), count);
        std::copy_n(a.data(), count, out.data());
        table().quantize->zip_codes({kind, out.data(), b.data(), out.data(), count, a_coding,
                                     b_coding, coding, least, most});

        for (Index i = 0; i < count; ++i) {
          const float x = a.value(i, a_coding);
          const float y = kind == Subtract ? -b.value(i, b_coding) : b.value(i, b_coding);
          const float result = kind == Multiply ? x * y : x + y;
          ASSERT_EQ(out.code(i, coding),
                    std::clamp(saturated(result / coding.scale, coding), least, most));
        }
      }
    }
  }
}

TEST_P(Kernels, look_up_codes_ReadsEveryEntry) {
  const Bytes entries(guard(), 256, generator_);
  for (const Index width : kWidths) {
    const Index count = 256 + width;
    const Bytes codes(guard(), count);
    std::iota(codes.data(), codes.data() + count, 0);
    table().quantize->look_up_codes({entries.data(), codes.data(), codes.data(), count});
    for (Index i = 0; i < count; ++i) ASSERT_EQ(codes.data()[i], entries.data()[i % 256]) << i;
  }
}

/// Pools boxes of several shapes, and calls check(result, codes, arguments) for each channel.
template <typename Check>
void check_pooling(void (*kernel)(const PoolCodes&), Guard guard, bool keeps_coding, Check check) {
  std::mt19937 generator;
  using Box = std::array<Index, 3>;
  for (const Index channels : kWidths) {
    for (const Box& box :
         {Box{1, 1, 1}, Box{1, 2, 2}, Box{2, 3, 5}, Box{1, 0, 3}, Box{1, 1, 4100}}) {
      const Index pixels = box[0] * box[1] * box[2];
      const Bytes in(guard, std::max<Index>(pixels, 1) * channels, generator);
      const Bytes out(guard, channels);
      const ByteCoding coding = kCodings[generator() % 4];
      const PoolCodes args{in.data(),
                           {box[0], box[1], box[2]},
                           {channels, box[0] * channels, box[0] * box[1] * channels},
                           out.data(),
                           channels,
                           coding,
                           keeps_coding ? coding : kCodings[generator() % 4],
                           static_cast<float>(std::max<Index>(pixels, 1))};
      kernel(args);

      std::vector<int> codes(pixels);
      for (Index c = 0; c < channels; ++c) {
        for (Index p = 0; p < pixels; ++p) codes[p] = in.code(p * channels + c, coding);
        check(out.code(c, args.out_coding), codes, args);
      }
    }
  }
}

TEST_P(Kernels, max_codes_TakesTheGreatestOrElseTheLeastCode) {
  check_pooling(table().quantize->max_codes, guard(), true,
                [](int result, const std::vector<int>& codes, const PoolCodes& args) {
                  ASSERT_EQ(result,
                            codes.empty() ? least_code(args.in_coding) : std::ranges::max(codes));
                });
}

TEST_P(Kernels, average_codes_ScalesAnExactSum) {
  check_pooling(table().quantize->average_codes, guard(), false,
                [](int result, const std::vector<int>& codes, const PoolCodes& args) {
                  int sum = 0;
                  for (const int code : codes) sum += code - args.in_coding.zero_point;
                  const float ratio = args.in_coding.scale / args.out_coding.scale;
                  ASSERT_EQ(result, saturated(static_cast<float>(sum) * ratio / args.divisor,
                                              args.out_coding));
                });
}

TEST_P(Kernels, transpose_bytes_MovesEveryByteAndNoOther) {
  for (const Index rows : {16, 17, 47}) {
    for (const Index columns : {16, 31, 64}) {
      const Bytes in(guard(), rows * columns, generator_);
      const Index stride = rows + 3;
      const GuardedRows memory(guard(), columns, rows, stride);
      auto* const out = reinterpret_cast<uint8_t*>(memory.data());
      table().quantize->transpose_bytes({{in.data(), columns}, {out, stride}, rows, columns});

      for (Index i = 0; i < rows * columns; ++i)
        ASSERT_EQ(out[i % columns * stride + i / columns], in.data()[i]);
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
