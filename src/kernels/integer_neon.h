// Products of bytes on Arm. A block is four steps, so a row's activations for it are one vector.
//
// Each instruction set has its own arrange(), which orders a block's weights as its add_block()
// reads them.
#pragma once

#include "kernels/integer_tile.h"

namespace redshank::kernels::REDSHANK_ISA {

inline constexpr int kBlockSteps = 4;
using Block = Bits[kBlockSteps][kPanelVectors];

inline Bits block_vector(const char* block, Index i) {
  return read<Bits>(block + i * kVectorBytes);
}

#if defined(__ARM_FEATURE_MATMUL_INT8)

// A vector holds eight weights of each of two columns, and a sum is of two rows by two columns.

inline constexpr uint32_t kWeightBias = 0;

inline void arrange(Block& block) {
  for (int i = 0; i < kBlockSteps; i += 2) {
    const Bits steps[][kPanelVectors] = {{block[i][0], block[i][1]},
                                         {block[i + 1][0], block[i + 1][1]}};
    for (int v = 0; v < kPanelVectors; ++v) {
      block[i + v][0] = shuffle<InBlocks<0, 4, 1, 5>>(steps[0][v], steps[1][v]);
      block[i + v][1] = shuffle<InBlocks<2, 6, 3, 7>>(steps[0][v], steps[1][v]);
    }
  }
}

/// A last row without a partner is paired with itself.
template <int Height>
class BlockSums {
 public:
  explicit BlockSums(const Bits (&sums)[Height][kPanelVectors]) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; r += 2) {
      REDSHANK_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        squares_[r / 2][2 * v] = low_halves(sums[r][v], sums[partner(r)][v]);
        squares_[r / 2][2 * v + 1] = high_halves(sums[r][v], sums[partner(r)][v]);
      }
    }
  }

  template <typename Row>
  void add_block(Row row, const char* block) {
    Bits weights[2 * kSquares];
    REDSHANK_UNROLL
    for (int i = 0; i < 2 * kSquares; ++i) weights[i] = block_vector(block, i);

    REDSHANK_UNROLL
    for (int r = 0; r < Height; r += 2) {
      Bits x[] = {row(r), row(partner(r))};
      exchange_halves(x[0], x[1]);
      REDSHANK_UNROLL
      for (int i = 0; i < 2 * kSquares; ++i)
        add_mixed_matrices(squares_[r / 2][i % kSquares], x[i / kSquares], weights[i]);
    }
  }

  void finish(Bits (&sums)[Height][kPanelVectors]) const {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      REDSHANK_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        const Bits* const pair = &squares_[r / 2][2 * v];
        sums[r][v] = r % 2 == 0 ? low_halves(pair[0], pair[1]) : high_halves(pair[0], pair[1]);
      }
    }
  }

 private:
  static constexpr int kSquares = kPanelWidth / 2;
  static constexpr int partner(int r) { return r + 1 < Height ? r + 1 : r; }

  Bits squares_[(Height + 1) / 2][kSquares];
};

#else

#ifdef __ARM_FEATURE_DOTPROD

// No instruction multiplies unsigned bytes by signed ones. Making the activations signed would take
// an instruction in nine, so it is the weights that are made unsigned.

inline constexpr uint32_t kWeightBias = 128;

inline void arrange(Block& block) {
  for (auto& step : block) {
    for (Bits& weights : step) weights ^= 0x80808080U;
  }
}

template <int Height, typename Row>
void add_block_to(Bits (&sums)[Height][kPanelVectors], Row row, const char* block) {
  Bits x[Height];
  REDSHANK_UNROLL
  for (int r = 0; r < Height; ++r) x[r] = row(r);

  unrolled<kBlockSteps>([&]<int Step>() {
    const Bits left = block_vector(block, 2 * Step);
    const Bits right = block_vector(block, 2 * Step + 1);
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      add_unsigned_dots<Step>(sums[r][0], left, x[r]);
      add_unsigned_dots<Step>(sums[r][1], right, x[r]);
    }
  });
}

#else

// Both sides are widened to 16 bits and multiplied by lane, so weights lie row by row.

inline constexpr uint32_t kWeightBias = 0;

template <int First>
struct TwoRows {
  static constexpr int at(int i) { return i % kPanelWidth * kStepDepth + First + i / kPanelWidth; }
};

inline void arrange(Block& block) {
  for (auto& step : block) {
    const auto left = as<Bytes>(step[0]);
    const auto right = as<Bytes>(step[1]);
    step[0] = as<Bits>(shuffle<TwoRows<0>>(left, right));
    step[1] = as<Bits>(shuffle<TwoRows<2>>(left, right));
  }
}

/// sums += weights * x[Lane]
template <int Lane>
void add_widened(Bits (&sums)[kPanelVectors], int16x8_t weights, int16x8_t x) {
#ifdef __aarch64__
  Bits left = sums[0];
  Bits right = sums[1];
  asm volatile("smlal %0.4s, %2.4h, %3.h[%4]\n\tsmlal2 %1.4s, %2.8h, %3.h[%4]"
               : "+&w"(left), "+w"(right)
               : "w"(weights), "x"(x), "i"(Lane));
  sums[0] = left;
  sums[1] = right;
#else
  const int16x4_t half = Lane < 4 ? vget_low_s16(x) : vget_high_s16(x);
  sums[0] = as<Bits>(vmlal_lane_s16(as<int32x4_t>(sums[0]), vget_low_s16(weights), half, Lane % 4));
  sums[1] =
      as<Bits>(vmlal_lane_s16(as<int32x4_t>(sums[1]), vget_high_s16(weights), half, Lane % 4));
#endif
}

template <int Height, typename Row>
void add_block_to(Bits (&sums)[Height][kPanelVectors], Row row, const char* block) {
  unrolled<2>([&]<int Half>() __attribute__((always_inline)) {
    int16x8_t x[Height];
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      const auto bytes = as<uint8x16_t>(row(r));
      x[r] = as<int16x8_t>(vmovl_u8(Half == 0 ? vget_low_u8(bytes) : vget_high_u8(bytes)));
    }
    unrolled<8>([&]<int K>() __attribute__((always_inline)) {
      const int16x8_t weights = vmovl_s8(read<int8x8_t>(block + Index{8 * Half + K} * kPanelWidth));
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) add_widened<K>(sums[r], weights, x[r]);
    });
    forget_loads();
  });
}

#endif

template <int Height>
struct BlockSums {
  Bits (&sums)[Height][kPanelVectors];

  template <typename Row>
  void add_block(Row row, const char* block) {
    add_block_to(sums, row, block);
  }
  void finish(Bits (& /*same*/)[Height][kPanelVectors]) const {}
};

#endif

/// Adds the products of `steps` steps.
template <int Height>
void add_steps(Bits (&sums)[Height][kPanelVectors], const uint8_t* const (&rows)[Height],
               const char* weights, Index steps, Fetcher& next) {
  const Index whole = steps / kBlockSteps * kVectorBytes;
  BlockSums<Height> blocks{sums};

  for (Index k = 0; k < whole; k += kVectorBytes, weights += sizeof(Block)) {
    if constexpr (Height > 1) next.step();
    blocks.add_block([&](int r) { return read<Bits>(rows[r] + k); }, weights);
  }
  if (const Index rest = steps % kBlockSteps; rest > 0) {
    const auto last_steps = [&](int r) {
      const auto word = [&](Index i) {
        return i < rest ? read<uint32_t>(rows[r] + whole + i * kStepDepth) : 0;
      };
      return Bits{word(0), word(1), word(2), 0};
    };
    blocks.add_block(last_steps, weights);
  }
  blocks.finish(sums);
}

}  // namespace redshank::kernels::REDSHANK_ISA
