// A strip of rows is rounded once, a slice of the depth at a time, and then meets every panel.

#include "kernels/rounded.h"

#include "kernels/dot.h"
#include "kernels/epilogue.h"
#include "kernels/weights.h"

#ifdef __AMX_BF16__
#include "kernels/amx.h"
#endif

namespace redshank::kernels::REDSHANK_ISA {
namespace {

// A strip's slice takes 32 KB, and so stays in L1.
constexpr Index kStripRows = 32;
constexpr Index kSliceDepth = 512;

constexpr Index kPairBytes = kPanelVectors * kVectorBytes;  // a panel's weights for two steps

using Sums = Bits[kStripRows][kPanelVectors];

// An odd number of lines in a row keeps the rows out of each other's cache sets.
using Slice = uint16_t[kStripRows][kSliceDepth + kCacheLine / 2];

/// The lanes of `low` and then of `high`, as bfloat16.
inline Shorts round_both(Vec low, Vec high) {
#ifdef __aarch64__
  return as<Shorts>(vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(low), high));
#else
  return as<Shorts>(_mm512_cvtne2ps_pbh(high, low));
#endif
}

#ifdef __AMX_BF16__

class Multiplier {
 public:
  static constexpr bool kBeatsWinograd = true;

  /// Rows past the last are multiplied too, so they must hold something.
  static constexpr Index kRowUnit = TileRegisters::kRows;

  static void add(Sums& sums, const Slice& a, Index rows, Index depth, const char* b) {
    TileRegisters::start(sums);
    for (Index k = 0; k < depth; k += kRoundedDepth, b += kRoundedDepth / 2 * kPairBytes)
      TileRegisters::add<false>(a[0] + k, rows > kRowUnit ? a[kRowUnit] + k : nullptr, sizeof a[0],
                                b);
    TileRegisters::finish(sums);
  }

 private:
  TileRegisters registers_;
};

#else

class Multiplier {
 public:
  static constexpr bool kBeatsWinograd = false;
  static constexpr Index kRowUnit = 1;

  static void add(Sums& sums, const Slice& a, Index rows, Index depth, const char* b) {
    Index row = 0;
    for (; row + kTileRows <= rows; row += kTileRows) add_tile<kTileRows>(sums, a, row, depth, b);
    for (; row < rows; ++row) add_tile<1>(sums, a, row, depth, b);
  }

 private:
  /// sum += each lane's two weights times pair `Pair` from `x` on.
  template <int Pair>
  static void add_pair(Bits& sum, Bits weights, const uint16_t* x) {
    Bits value = sum;
#ifdef __aarch64__
    asm volatile("bfdot %0.4s, %1.8h, %2.2h[%3]"
                 : "+w"(value)
                 : "w"(weights), "w"(read<Bits>(x)), "i"(Pair));
#else
    asm volatile("vdpbf16ps %2, %1, %0"
                 : "+v"(value)
                 : "v"(weights), "v"(broadcast_word(x + 2 * Pair)));
#endif
    sum = value;
  }

  template <int Height>
  [[gnu::flatten, gnu::noinline]] static void add_tile(Sums& sums, const Slice& a, Index row,
                                                       Index depth, const char* b) {
    constexpr int kPairs = 4;
    Bits tile[Height][kPanelVectors];
    REDSHANK_UNROLL
    for (int i = 0; i < 2 * Height; ++i) tile[i / 2][i % 2] = sums[row + i / 2][i % 2];

    for (Index k = 0; k < depth; k += Index{2} * kPairs, b += kPairs * kPairBytes) {
      unrolled<kPairs>([&]<int Pair>() {
        const Bits left = read<Bits>(b + Pair * kPairBytes);
        const Bits right = read<Bits>(b + Pair * kPairBytes + kVectorBytes);
        REDSHANK_UNROLL
        for (int r = 0; r < Height; ++r) {
          add_pair<Pair>(tile[r][0], left, a[row + r] + k);
          add_pair<Pair>(tile[r][1], right, a[row + r] + k);
        }
      });
    }

    REDSHANK_UNROLL
    for (int i = 0; i < 2 * Height; ++i) sums[row + i / 2][i % 2] = tile[i / 2][i % 2];
  }
};

#endif

/// A range of the rows, or of the depth of all the taps.
struct Range {
  Index first;
  Index count;
};

void round_slice(const Gemm& args, Range rows, Range depth, Slice& slice) {
  for (Index done = 0; done < depth.count;) {
    const Index tap = (depth.first + done) / args.depth;
    const Index k = (depth.first + done) % args.depth;
    const Index count = smaller(args.depth - k, depth.count - done);

    for (Index r = 0; r < rows.count; ++r) {
      const Index row = rows.first + r;
      const float* const from =
          k + (args.row_starts != nullptr ? args.row_starts[tap * args.rows + row] + args.row_offset
                                          : args.a.data + row * args.a.stride);
      for (Index i = 0; i < count; i += kPanelWidth)
        write(slice[r] + done + i, round_both(load(from + i), load(from + i + kLanes)));
    }
    done += count;
  }
}

/// Takes a strip's slice through one panel.
[[gnu::flatten]] void multiply_panel(const Gemm& args, const Slice& slice, Range rows, Range depth,
                                     Index column, Sums& sums) {
  const Index columns = smaller(kPanelWidth, args.columns - column);
  const Rows<float> c{args.c.data + rows.first * args.c.stride + column, args.c.stride};
  const bool is_last = depth.first + depth.count == args.taps * args.depth;

  for_each_vector(columns, [&](Index offset, Index lanes) {
    const Vec bias = load_bias(args.epilogue, column + offset, lanes);
    const bool resumes = args.accumulate || depth.first > 0;
    for (Index r = 0; r < rows.count; ++r)
      sums[r][offset / kLanes] =
          to_bits(resumes ? load(c.data + r * c.stride + offset, lanes) : bias);
  });

  const Index start = column / kPanelWidth * args.panel_stride + depth.first * kPanelWidth;
  Multiplier::add(sums, slice, rows.count, depth.count,
                  static_cast<const char*>(args.b) + 2 * start);

  const RegisterEpilogue finish(is_last ? args.epilogue : Epilogue{});
  for_each_vector(columns, [&](Index offset, Index lanes) {
    for (Index r = 0; r < rows.count; ++r) {
      const Vec sum = from_bits(sums[r][offset / kLanes]);
      store(c.data + r * c.stride + offset, finish(sum, rows.first + r, column + offset, lanes),
            lanes);
    }
  });
  if (is_last) finish_in_cache(args.epilogue, args.c, rows.first, column, rows.count, columns);
}

void rounded_gemm(const Gemm& shared) {
  const Gemm args = shared;  // a copy, which no store can be suspected of changing
  const Index total = args.taps * args.depth;
  [[maybe_unused]] const Multiplier multiplier;

  alignas(kCacheLine) Slice slice;
  Sums sums = {};
  for (Index r = args.rows; r < kStripRows && r % Multiplier::kRowUnit != 0; ++r)
    __builtin_memset(slice[r], 0, static_cast<size_t>(smaller(total, kSliceDepth)) * 2);

  for (Index k = 0; k < total; k += kSliceDepth) {
    const Range depth{k, smaller(kSliceDepth, total - k)};
    for (Index row = 0; row < args.rows; row += kStripRows) {
      const Range rows{row, smaller(kStripRows, args.rows - row)};
      round_slice(args, rows, depth, slice);
      for (Index column = 0; column < args.columns; column += kPanelWidth)
        multiply_panel(args, slice, rows, depth, column, sums);
    }
  }
}

template <int First>
struct Paired {
  static constexpr int at(int i) { return First + i / 2 + i % 2 * kPanelWidth; }
};

void rounded_pack(const Pack& args) {
  constexpr Index kRows = 32;
  const Index size = weight_size(args.type);

  for (Index n = 0; n < args.columns; n += kPanelWidth) {
    char* to = static_cast<char*>(args.panels) + n / kPanelWidth * args.panel_stride * 2;
    for (Index k = 0; k < args.depth; k += kRows) {
      float stored[kRows * kPanelWidth];
      float rows[kRows * kPanelWidth];
      Pack part = args;
      part.source = static_cast<const char*>(args.source) +
                    (k * args.depth_stride + n * args.column_stride) * size;
      part.depth = smaller(kRows, args.depth - k);
      part.columns = smaller(kPanelWidth, args.columns - n);
      part.panels = stored;
      pack(part);
      widen({stored, args.type, rows, part.depth * kPanelWidth});

      const auto row = [&](Index i) {
        return round_both(load(rows + i * kPanelWidth), load(rows + i * kPanelWidth + kLanes));
      };
      for (Index i = 0; i < part.depth; i += 2, to += kPairBytes) {
        write(to, shuffle<Paired<0>>(row(i), row(i + 1)));
        write(to + kVectorBytes, shuffle<Paired<kLanes>>(row(i), row(i + 1)));
      }
    }
  }
}

}  // namespace

const RoundedTable kRoundedTable{.beats_winograd = Multiplier::kBeatsWinograd,
                                 REDSHANK_ROUNDED_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
