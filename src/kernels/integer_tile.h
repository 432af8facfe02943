// The sums of a few rows of one panel, and the epilogue that takes them from registers to memory.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/integer_vec.h"

namespace redshank::kernels::REDSHANK_ISA {

/// Asks for memory at an even pace, a little at each step.
struct Fetcher {
  uintptr_t address;
  uintptr_t pace;

  void step() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the weights
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    address += pace;
  }
};

/// Where a tile lies in an epilogue's output.
struct TilePlace {
  Index row = 0;
  Index column = 0;
  Index columns = kPanelWidth;
};

template <int Height>
struct IntegerTile {
  Bits sums[Height][kPanelVectors];

  /// Starts every row from a panel's offsets.
  void start(const int32_t* offsets) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      sums[r][0] = read<Bits>(offsets);
      sums[r][1] = read<Bits>(offsets + kLanes);
    }
  }

  /// Subtracts each row's sum times each column's factor.
  void subtract(const int32_t* row_sums, Bits left, Bits right) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      sums[r][0] -= broadcast_word(row_sums + r) * left;
      sums[r][1] -= broadcast_word(row_sums + r) * right;
    }
  }

  /// All of the epilogue but the offsets and finish_reals().
  void store(const IntegerEpilogue& epilogue, const CodeRounding& round, TilePlace place) const {
    if (epilogue.result == IntegerResult::Codes) {
      store_codes(epilogue, round, place);
    } else if (place.columns == kPanelWidth) {
      store_words(epilogue, place, 0, kLanes);
      store_words(epilogue, place, 1, kLanes);
    } else {
      store_words(epilogue, place, 0, smaller(place.columns, kLanes));
      if (place.columns > kLanes) store_words(epilogue, place, 1, place.columns - kLanes);
    }
  }

 private:
  static Vec scaled(Bits sum, Vec scales) { return to_reals(as<Ints>(sum)) * scales; }

  void store_codes(const IntegerEpilogue& epilogue, const CodeRounding& round,
                   TilePlace place) const {
    const Vec left = load(epilogue.scales + place.column);
    const Vec right = load(epilogue.scales + place.column + kLanes);
    const Index stride = epilogue.out.stride;
    uint8_t* const out =
        static_cast<uint8_t*>(epilogue.out.data) + place.row * stride + place.column;

    PanelBytes codes[Height];
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r)
      codes[r] = round(scaled(sums[r][0], left), scaled(sums[r][1], right));

    if (place.columns == kPanelWidth) [[likely]] {
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) write(out + r * stride, codes[r]);
      return;
    }
#ifdef __AVX512F__
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) store_bytes(out + r * stride, codes[r], place.columns);
#else
    uint8_t bytes[Height][sizeof(Bits)];
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) write(bytes[r], codes[r]);
    for_each_chunk(place.columns % kPanelWidth, [&](Index offset, auto chunk) {
      for (int r = 0; r < Height; ++r)
        write(out + r * stride + offset, read<decltype(chunk)>(bytes[r] + offset));
    });
#endif
  }

  /// Stores vector v of every row, as sums or as reals.
  void store_words(const IntegerEpilogue& epilogue, TilePlace place, Index v, Index lanes) const {
    const Index column = place.column + v * kLanes;
    const Index stride = epilogue.out.stride;
    float* const out = static_cast<float*>(epilogue.out.data) + place.row * stride + column;

    Vec words[Height];
    if (epilogue.result == IntegerResult::Sums) {
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) words[r] = from_bits(sums[r][v]);
    } else {
      const RegisterEpilogue finish(epilogue.reals);
      const Vec scales = load(epilogue.scales + column);
      const Vec bias = load_bias(epilogue.reals, column, lanes);
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r)
        words[r] = finish(scaled(sums[r][v], scales) + bias, place.row + r, column, lanes);
    }
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) REDSHANK_ISA::store(out + r * stride, words[r], lanes);
  }
};

/// The part of an epilogue that follows, on `rows` rows that are still in cache.
inline void finish_reals(const IntegerEpilogue& epilogue, TilePlace place, Index rows) {
  if (epilogue.result != IntegerResult::Reals) return;
  finish_in_cache(epilogue.reals, {static_cast<float*>(epilogue.out.data), epilogue.out.stride},
                  place.row, place.column, rows, place.columns);
}

}  // namespace redshank::kernels::REDSHANK_ISA
