#include "kernels/integer.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

using Elements = std::function<Index(Index row, Index column)>;

/// A matrix of integers in guarded memory.
template <typename T>
class Integers {
 public:
  Integers(Guard guard, Index rows, Index columns, const Elements& elements = {}, Index gap = 0)
      : stride(columns + gap), memory_(guard, rows, columns * sizeof(T), stride * sizeof(T)) {
    for (Index r = 0; r < rows && elements; ++r) {
      for (Index c = 0; c < columns; ++c) (*this)(r, c) = static_cast<T>(elements(r, c));
    }
  }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.data()); }
  T& operator()(Index row, Index column) const { return data()[row * stride + column]; }
  [[nodiscard]] Rows<const T> in() const { return {data(), stride}; }
  [[nodiscard]] Rows<T> out() const { return {data(), stride}; }

  Index stride;

 private:
  GuardedRows memory_;
};

Elements constant(Index value) {
  return [=](Index, Index) { return value; };
}

Elements uniform(std::mt19937& generator, Index low, Index high) {
  return
      [=, &generator](Index, Index) { return std::uniform_int_distribution(low, high)(generator); };
}

Elements either(std::mt19937& generator, Index low, Index high) {
  return [=, &generator](Index, Index) { return generator() % 2 == 0 ? low : high; };
}

/// Runs a kernel with each kind of epilogue, and holds it to the given sums.
class EpilogueCheck {
 public:
  using Kernel = std::function<void(const IntegerEpilogue&)>;

  /// The kernel's own sums fall short by `offsets`.
  EpilogueCheck(Guard guard, Index width, Index rows, Index columns, const Elements& sums,
                const Elements& offsets, Kernel kernel)
      : guard_(guard),
        rows_(rows),
        columns_(columns),
        sums_(guard, rows, columns, sums),
        offsets_(guard, 1, columns + width,
                 [&](Index, Index c) { return c < columns ? offsets(0, c) : 0; }),
        scales_(guard, 1, columns + width, 0,
                [](Index, Index c) {
                  return c % 5 == 4 ? 1e9F : std::ldexp(c % 2 == 0 ? 1.F : -.7F, -c % 13);
                }),
        kernel_(std::move(kernel)) {}

  void sums() const {
    const Integers<int32_t> out(guard_, rows_, columns_, {}, 3);
    kernel_({.out = {out.data(), out.stride}, .offsets = offsets_.data()});
    for_each([&](Index r, Index c) { ASSERT_EQ(out(r, c), sums_(r, c)) << r << ", " << c; });
  }

  void codes(int32_t zero_point, int32_t low, int32_t high) const {
    const Integers<uint8_t> out(guard_, rows_, columns_, {}, 3);
    kernel_({IntegerResult::Codes,
             {out.data(), out.stride},
             offsets_.data(),
             scales_.data(),
             {},
             zero_point,
             low,
             high});
    for_each([&](Index r, Index c) {
      const double code = std::clamp<double>(std::nearbyint(real(r, c)) + zero_point, low, high);
      ASSERT_EQ(out(r, c), static_cast<int>(code) & 255) << r << ", " << c;
    });
  }

  void reals(const Epilogue& epilogue) const {
    const Matrix out(guard_, rows_, columns_, 3, {});
    kernel_({IntegerResult::Reals,
             {out.data(), out.stride},
             offsets_.data(),
             scales_.data(),
             epilogue});
    EXPECT_TRUE(matches(out, [&](Index r, Index c) {
      ExpectedSum sum;
      sum.add(real(r, c));
      return expected_epilogue(epilogue, sum, r, c);
    }));
  }

  void all(const std::vector<Epilogue>& epilogues) const {
    sums();
    codes(0, 0, 255);
    codes(255, 0, 255);
    codes(-128, -128, 127);
    codes(-5, -5, 90);
    codes(7, 100, 100);
    for (const Epilogue& epilogue : epilogues) reals(epilogue);
  }

 private:
  [[nodiscard]] float real(Index r, Index c) const {
    return static_cast<float>(sums_(r, c)) * scales_[c];
  }

  void for_each(const std::function<void(Index, Index)>& check) const {
    for (Index i = 0; i < rows_ * columns_ && !testing::Test::HasFailure(); ++i)
      check(i / columns_, i % columns_);
  }

  Guard guard_;
  Index rows_;
  Index columns_;
  Integers<int32_t> sums_;
  Integers<int32_t> offsets_;
  Matrix scales_;
  Kernel kernel_;
};

/// A matrix of weights, planned and packed.
class Panels {
 public:
  Panels(const IntegerTable& kernels, Guard guard, Index depth, Index columns,
         const Elements& elements)
      : weights(guard, depth, columns, elements),
        sums(guard, 1, columns),
        offsets(guard, 1, columns) {
    const Index width = kernels.panel_width;
    std::deque<Integers<int8_t>> steps;
    for (Index first = 0; first < columns; first += width) {
      steps.emplace_back(guard, depth / kStepDepth, kStepDepth * width, [&](Index step, Index i) {
        const Index n = first + i / kStepDepth;
        return n < columns ? weights(step * kStepDepth + i % kStepDepth, n) : 0;
      });
      panels.push_back({.start = size});
      kernels.integer_plan({{steps.back().data(), depth / kStepDepth},
                            std::min(width, columns - first),
                            &panels.back(),
                            &sums(0, first),
                            &offsets(0, first)});
      size += panels.back().size;
    }

    packed.emplace_back(guard, 1, size);
    for (std::size_t i = 0; i < panels.size(); ++i)
      kernels.integer_pack({{steps[i].data(), depth / kStepDepth}, &panels[i], data()});
  }

  [[nodiscard]] int8_t* data() const { return packed.front().data(); }

  Integers<int8_t> weights;
  Integers<int32_t> sums;
  Integers<int32_t> offsets;
  std::vector<IntegerPanel> panels;
  Index size = 0;
  std::deque<Integers<int8_t>> packed;
};

/// The product of `rows` rows with those weights, and zero points if they are given.
void check_product(const IntegerTable& kernels, Guard guard, Index rows, Index depth, Index columns,
                   const Elements& activations, const Elements& weights,
                   const std::function<void(const EpilogueCheck&)>& check = &EpilogueCheck::sums,
                   const Elements& zeros = {}) {
  SCOPED_TRACE(testing::Message() << rows << 'x' << depth << 'x' << columns);
  const Integers<uint8_t> a(guard, rows, depth, activations, 3);
  const Panels b(kernels, guard, depth, columns, weights);
  const Integers<int32_t> zero_points(guard, 1, columns + kernels.panel_width,
                                      zeros ? zeros : constant(0));
  const auto dot = [&](Index r, const std::function<Index(Index k)>& weight) {
    Index sum = 0;
    for (Index k = 0; k < depth; ++k) sum += a(r, k) * weight(k);
    return sum;
  };
  const Integers<int32_t> row_sums(guard, 1, rows,
                                   [&](Index, Index r) { return dot(r, [](Index) { return 1; }); });

  check({guard, kernels.panel_width, rows, columns,
         [&](Index r, Index n) {
           return dot(r, [&](Index k) { return b.weights(k, n) - zero_points(0, n); });
         },
         [&](Index, Index n) { return b.offsets(0, n); },
         [&](const IntegerEpilogue& epilogue) {
           kernels.integer_gemm({rows, columns, a.in(), b.panels.data(), b.data(),
                                 zeros ? zero_points.data() : nullptr, row_sums.data(), epilogue});
         }});
}

TEST_P(Kernels, integer_plan_SumsEachColumn) {
  for (const Index columns : kWidths) {
    const Panels b(*table().integer, guard(), 40, columns, uniform(generator_, -128, 127));
    for (Index n = 0; n < columns; ++n) {
      Index sum = 0;
      for (Index k = 0; k < 40; ++k) sum += b.weights(k, n);
      ASSERT_EQ(b.sums(0, n), sum);
    }
  }
}

TEST_P(Kernels, integer_plan_KeepsSmallWeightsNearTheirOwnSize) {
  const Panels b(*table().integer, guard(), 1024, 64, uniform(generator_, -64, 64));
  EXPECT_LE(b.size, 1024 * 64 * 9 / 8);
}

// With activations of 255, these are the largest sums that fit in 16 bits, and the least that do
// not.
TEST_P(Kernels, integer_pack_IsExactOnBothSidesOfSaturation) {
  for (const Index sign : {-1, 1}) {
    for (const Index middle : {32, 64}) {
      const Elements weights = uniform(generator_, middle * sign - 1, middle * sign + 1);
      for (const Index columns : {1, 2, 19})
        check_product(*table().integer, guard(), 2, 400, columns, constant(255), weights);
    }
  }
}

TEST_P(Kernels, integer_pack_IsExactForEveryPairOfWeights) {
  const Elements weights = [](Index k, Index n) { return k % 2 == 0 ? n - 128 : k / 2 - 128; };
  const Elements activations = [](Index r, Index k) { return (r >> (k % 2) & 1) * 255; };
  check_product(*table().integer, guard(), 4, 512, 256, activations, weights);
}

TEST_P(Kernels, integer_gemm_IsExactOnExtremeValues) {
  const Elements outliers = [&](Index, Index) {
    return std::clamp(std::lround(std::normal_distribution(0., 36.)(generator_)), -128L, 127L);
  };
  for (const Elements& weights :
       {constant(-128), constant(127), either(generator_, -128, 127),
        uniform(generator_, -127, 127), uniform(generator_, -50, 50), outliers}) {
    for (const Elements& a :
         {constant(255), either(generator_, 0, 255), uniform(generator_, 0, 255)}) {
      for (const Index rows : {1, 2, 7, 9})
        check_product(*table().integer, guard(), rows, 4 + rows * 28, 35, a, weights);
    }
  }
}

// Each height is cut into tiles in another way, and each depth leaves another part of a block.
TEST_P(Kernels, integer_gemm_CoversEveryHeightAndDepth) {
  const Elements a = uniform(generator_, 0, 255);
  const Elements weights = uniform(generator_, -128, 127);
  for (const Index rows : {3, 4, 5, 6, 8, 15, 16, 17, 31, 32, 33, 48, 49, 70})
    check_product(*table().integer, guard(), rows, 60 + rows % 11 * 12, 37, a, weights);
  check_product(*table().integer, guard(), 530, 64, 3, a, weights, &EpilogueCheck::sums, weights);
  check_product(*table().integer, guard(), 20, 0, 3, a, weights);
}

TEST_P(Kernels, integer_gemm_AppliesZeroPointsAndEveryEpilogue) {
  for (const Index columns : kWidths) {
    const Index rows = columns % 9 + 1;
    const Matrix bias = random(1, columns);
    const Matrix residual = random(rows, columns);
    check_product(
        *table().integer, guard(), rows, 8, columns, uniform(generator_, 0, 255),
        uniform(generator_, -128, 127),
        [&](const EpilogueCheck& check) { check.all(epilogues(bias, residual)); },
        uniform(generator_, -128, 127));
  }
}

TEST_P(Kernels, integer_row_sums_AddsEachRow) {
  for (const Index columns : kWidths) {
    const Integers<uint8_t> in(guard(), 3, columns, uniform(generator_, 200, 255), 3);
    const Integers<int32_t> out(guard(), 1, 3);
    table().integer->integer_row_sums({in.in(), 3, columns, out.data()});
    for (Index r = 0; r < 3; ++r)
      ASSERT_EQ(out(0, r), std::accumulate(&in(r, 0), &in(r, 0) + columns, 0));
  }
}

TEST_P(Kernels, integer_gather_LaysOutWindowsAsUnsignedRows) {
  constexpr Index kInput = 7;
  constexpr Index kOutput = 5;
  constexpr Index kTaps = 3;
  for (const Index channels : kWidths) {
    for (Index variant = 0; variant < 8; ++variant) {
      const Integers<uint8_t> in(guard(), kInput, channels, uniform(generator_, 0, 255),
                                 variant & 1);
      const Integers<uint8_t> out(guard(), kOutput, 2 * kTaps * channels, {}, 3);
      const uint8_t* const rows[] = {nullptr, in.data()};
      const IntegerGather args{.input_rows = rows,
                               .is_signed = (variant & 2) != 0,
                               .fill = 77,
                               .input_width = kInput,
                               .pixel_stride = in.stride,
                               .channels = channels,
                               .height = 2,
                               .width = kTaps,
                               .stride = 2,
                               .dilation = 1 + variant / 4,
                               .padding = 2,
                               .out = out.out(),
                               .output_width = kOutput};
      table().integer->integer_gather(args);

      for (Index x = 0; x < kOutput; ++x) {
        for (Index k = 0; k < 2 * kTaps * channels; ++k) {
          const Index p = x * args.stride + k / channels % kTaps * args.dilation - args.padding;
          const bool inside = k >= kTaps * channels && p >= 0 && p < kInput;
          ASSERT_EQ(out(x, k),
                    inside ? (in(p, k % channels) + (args.is_signed ? 128 : 0)) % 256 : 77);
        }
      }
    }
  }
}

TEST_P(Kernels, integer_depthwise_IsExactOnExtremeValues) {
  const IntegerTable& kernels = *table().integer;
  for (const Index taps : {1, 4, 9}) {
    for (const bool is_signed : {false, true}) {
      const Index rows = taps + 2;
      const Index channels = kernels.panel_width + (taps - 1) * 5;
      const Integers<uint8_t> in(
          guard(), taps * rows, channels,
          taps == 4 ? uniform(generator_, 0, 255) : either(generator_, 127, 255), 3);
      const Integers<int16_t> weights(
          guard(), (taps + 1) / 2, 2 * channels, [&](Index pair, Index i) {
            return pair * 2 + i % 2 < taps ? either(generator_, -255, 255)(0, 0) : 0;
          });
      std::vector<const uint8_t*> pixels(taps * rows);
      for (Index i = 0; i < taps * rows; ++i) pixels[i] = &in(i, 0);

      const Matrix bias = random(1, channels);
      const Matrix residual = random(rows, channels);
      const auto sums = [&](Index r, Index c) {
        Index sum = c;
        for (Index t = 0; t < taps; ++t)
          sum += Index{in(t * rows + r, c) ^ (is_signed ? 128 : 0)} * weights(t / 2, 2 * c + t % 2);
        return sum;
      };
      EpilogueCheck(
          guard(), kernels.panel_width, rows, channels, sums, [](Index, Index c) { return c; },
          [&](const IntegerEpilogue& epilogue) {
            kernels.integer_depthwise(
                {pixels.data(), is_signed, rows, taps, channels, weights.in(), epilogue});
          })
          .all(epilogues(bias, residual));
    }
  }
}

// Winograd's three matrices, for each axis. The output is 24 times too large.
constexpr Index kWeightsMatrix[6][3] = {{6, 0, 0}, {-2, -2, -2}, {-2, 2, -2},
                                        {1, 2, 4}, {1, -2, 4},   {0, 0, 6}};
constexpr Index kInputMatrix[6][6] = {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0},
                                      {0, 4, -4, -1, 1, 0}, {0, -2, -1, 2, 1, 0},
                                      {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};

/// Element e of the transform of a square, which is listed row by row.
template <Index Size>
Index transformed(const Index (&matrix)[6][Size], Index e,
                  const std::function<Index(Index)>& square) {
  Index sum = 0;
  for (Index i = 0; i < Size * Size; ++i)
    sum += matrix[e / 6][i / Size] * matrix[e % 6][i % Size] * square(i);
  return sum;
}

TEST_P(Kernels, integer_winograd_weights_FitIn16Bits) {
  // Filter i has the signs of i's bits, so every extreme is here.
  constexpr Index kCount = 512;
  const Integers<int16_t> taps(
      guard(), 9, kCount, [](Index t, Index i) { return (i >> t & 1) * 510 - 255; }, 3);
  const Integers<int16_t> planes(guard(), 36, kCount, {}, 3);
  table().integer->integer_winograd_weights({taps.in(), planes.out(), kCount});
  for (Index e = 0; e < 36; ++e) {
    for (Index i = 0; i < kCount; ++i)
      ASSERT_EQ(planes(e, i), transformed(kWeightsMatrix, e, [&](Index t) { return taps(t, i); }));
  }
}

TEST_P(Kernels, integer_winograd_input_FitsIn16Bits) {
  // Channel c makes element c as large as it can be.
  constexpr Index kChannels = 37;
  for (const int flip : {0, 128}) {
    const Integers<uint8_t> in(guard(), 36, kChannels, [&](Index i, Index c) {
      return (kInputMatrix[c / 6 % 6][i / 6] * kInputMatrix[c % 6][i % 6] > 0 ? 255 : 0) ^ flip;
    });
    const uint8_t* pixels[36];
    for (Index i = 0; i < 36; ++i) pixels[i] = &in(i, 0);

    for (const uint8_t zero_point : {0, 100, 255}) {
      const Integers<int16_t> planes(guard(), 36, kChannels, {}, 3);
      table().integer->integer_winograd_input(
          {pixels, flip != 0, zero_point, planes.out(), kChannels});
      for (Index i = 0; i < 36 * kChannels; ++i) {
        const auto centred = [&](Index pixel) { return (in(pixel, i / 36) ^ flip) - zero_point; };
        ASSERT_EQ(planes(i % 36, i / 36), transformed(kInputMatrix, i % 36, centred));
      }
    }
  }
}

TEST_P(Kernels, integer_winograd_products_WrapAround) {
  const Index width = table().integer->panel_width;
  for (const Index tiles : {1, 2, 3, 4, 7, 13}) {
    const Index channels = 4 * tiles;
    const Integers<int16_t> inputs(guard(), 36, tiles * channels, uniform(generator_, 20000, 25500),
                                   3);
    const Integers<int16_t> weights(guard(), 18 * channels, 2 * width,
                                    uniform(generator_, -12495, 3000));
    const Integers<int32_t> products(guard(), tiles * 36, width);
    table().integer->integer_winograd_products(
        {inputs.in(), weights.data(), tiles, channels, products.data()});

    for (Index i = 0; i < tiles * 36 * width; ++i) {
      const Index e = i / width % 36;
      Index sum = 0;
      for (Index c = 0; c < channels; ++c) {
        sum += Index{inputs(e, i / width / 36 * channels + c)} *
               weights((e * channels + c) / 2, i % width * 2 + c % 2);
      }
      ASSERT_EQ(products.data()[i], static_cast<int32_t>(sum));
    }
  }
}

TEST_P(Kernels, integer_winograd_output_RecoversTheSumsOfAConvolution) {
  const IntegerTable& kernels = *table().integer;
  constexpr Index kFactor = (kIntegerWinogradLimit - 1) / (9 * 255 * 255);  // as if of channels

  for (Index side = 1; side <= 4; ++side) {
    const Index columns = kernels.panel_width - (4 - side) * 2;
    const Elements values = side == 4 ? constant(255) : uniform(generator_, -255, 255);
    const Integers<int16_t> pixels(guard(), 36, kernels.panel_width, values);
    const Integers<int16_t> taps(guard(), 9, kernels.panel_width,
                                 [&](Index t, Index n) { return values(t, n) * (n % 2 * 2 - 1); });
    const Integers<int32_t> products(guard(), 36, kernels.panel_width, [&](Index e, Index n) {
      return kFactor * transformed(kInputMatrix, e, [&](Index i) { return pixels(i, n); }) *
             transformed(kWeightsMatrix, e, [&](Index t) { return taps(t, n); });
    });

    const auto sums = [&](Index r, Index n) {
      Index sum = n;
      for (Index t = 0; t < 9; ++t)
        sum += kFactor * pixels((r / side + t / 3) * 6 + r % side + t % 3, n) * taps(t, n);
      return sum;
    };
    const Matrix bias = random(1, columns);
    const Matrix residual = random(side * side, columns);
    EpilogueCheck(
        guard(), kernels.panel_width, side * side, columns, sums, [](Index, Index n) { return n; },
        [&](const IntegerEpilogue& epilogue) {
          kernels.integer_winograd_output(
              {products.data(), 0, side, side, side, columns, epilogue});
        })
        .all(epilogues(bias, residual));
  }
}

}  // namespace
}  // namespace redshank::kernels
