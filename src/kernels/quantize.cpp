// Signed codes are worked on as unsigned ones: flipping the top bit adds 128.

#include "kernels/quantize.h"

#include "kernels/quad.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// As many bytes as a Quad has lanes, which is one register.
using Bytes = uint8_t __attribute__((vector_size(kQuadLanes)));

template <typename Vector>
Vector load_as(const void* from) {
  Vector v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <typename Vector>
void store_as(void* to, Vector v) {
  __builtin_memcpy(to, &v, sizeof v);
}

#ifdef __AVX2__

/// A byte in each lane.
Bits spread(const uint8_t* from) {
  return __builtin_bit_cast(Bits, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load_as<int64_t>(from))));
}

/// The lanes of four vectors, which are all below 256.
Bytes narrow(Bits a, Bits b, Bits c, Bits d) {
  const auto halves = [](Bits low, Bits high) {
    return _mm256_packs_epi32(__builtin_bit_cast(__m256i, low), __builtin_bit_cast(__m256i, high));
  };
  return __builtin_bit_cast(
      Bytes, _mm256_permutevar8x32_epi32(_mm256_packus_epi16(halves(a, b), halves(c, d)),
                                         _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

/// Looks up as many whole registers as there are, and gives the count of bytes done.
///
/// A shuffle reads a row of 16 entries, or gives zero for a negative index. Stepping an index down
/// by 16 at a time thus reads every row up to its own, and rows are stored as differences.
Index look_up_registers(const LookUpCodes& args) {
  constexpr Index kRows = 16;
  __m256i rows[kRows];
  REDSHANK_UNROLL
  for (Index r = 0; r < kRows; ++r)
    rows[r] = _mm256_broadcastsi128_si256(load_as<__m128i>(args.table + 16 * r));
  REDSHANK_UNROLL
  for (Index r = kRows - 1; r > 0; --r) {
    if (r != kRows / 2) rows[r] ^= rows[r - 1];
  }

  Index done = 0;
  for (; done + kQuadLanes <= args.count; done += kQuadLanes) {
    auto low = load_as<__m256i>(args.in + done);
    __m256i high = low ^ _mm256_set1_epi8(-128);
    __m256i found{};
    REDSHANK_UNROLL
    for (Index r = 0; r < kRows / 2; ++r) {
      found ^= _mm256_shuffle_epi8(rows[r], low) ^ _mm256_shuffle_epi8(rows[kRows / 2 + r], high);
      low = _mm256_subs_epi8(low, _mm256_set1_epi8(16));
      high = _mm256_subs_epi8(high, _mm256_set1_epi8(16));
    }
    store_as(args.out + done, found);
  }
  return done;
}

#else

Bits spread(const uint8_t* from) {
  const auto doubled = [](Bytes v) {
    return __builtin_shufflevector(v, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                   23);
  };
  return __builtin_bit_cast(
      Bits, doubled(doubled(__builtin_bit_cast(Bytes, Bits{load_as<uint32_t>(from)}))));
}

Bytes narrow(Bits a, Bits b, Bits c, Bits d) {
  const auto even = [](auto low, auto high) {
    return __builtin_shufflevector(__builtin_bit_cast(Bytes, low), __builtin_bit_cast(Bytes, high),
                                   0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  };
  return even(even(a, b), even(c, d));
}

Index look_up_registers(const LookUpCodes& /*args*/) { return 0; }

#endif

/// Calls body(offset, lanes) to cover `count` elements. The lanes are a QuadAt, or a count.
template <typename Body>
[[gnu::always_inline]] inline void for_each_quad(Index count, Body body) {
  Index done = 0;
  for (; done + kQuadLanes <= count; done += kQuadLanes) body(done, QuadAt{});
  for_each_vector(count - done, [&](Index offset, Index lanes) { body(done + offset, lanes); });
}

constexpr uint8_t flip_of(const ByteCoding& coding) { return coding.is_signed ? 0x80 : 0; }

/// Reads codes as their distances from the zero point.
class CodeReader {
 public:
  explicit CodeReader(const ByteCoding& coding)
      : pattern_(to_bits(splat(kWhole)) + flip_of(coding)),
        origin_(splat(kWhole + static_cast<float>(coding.zero_point + flip_of(coding)))) {}

  Vec operator()(const uint8_t* from, Index lanes) const {
    if (lanes == kLanes) [[likely]]
      return read(from);
    uint8_t some[kLanes] = {};
    for (Index i = 0; i < smaller(lanes, kLanes); ++i) some[i] = from[i];
    return read(some);
  }

  Quad operator()(const uint8_t* from, QuadAt at) const {
    return {{read(from), read(from + at.step), read(from + 2 * at.step), read(from + 3 * at.step)}};
  }

 private:
  // The low bits of this float count ones.
  static constexpr float kWhole = 0x1p23F;

  [[nodiscard]] Vec read(const uint8_t* from) const {
    return from_bits(spread(from) ^ pattern_) - origin_;
  }

  Bits pattern_;
  Vec origin_;
};

/// Rounds distances from the zero point, and writes them as codes in [least, most].
class CodeWriter {
 public:
  CodeWriter(const ByteCoding& coding, int32_t least, int32_t most)
      : least_(splat(static_cast<float>(least - coding.zero_point))),
        most_(splat(static_cast<float>(most - coding.zero_point))),
        offset_(static_cast<uint32_t>(coding.zero_point + flip_of(coding)) -
                to_bits(splat(kRounder))),
        flip_(Bytes{} + flip_of(coding)) {}

  explicit CodeWriter(const ByteCoding& coding)
      : CodeWriter(coding, -flip_of(coding), 255 - flip_of(coding)) {}

  /// Rounds to even. A number that is too large for that stays large enough to saturate.
  template <typename V>
  static V rounded(V x) {
    return (x + kRounder) - kRounder;
  }

  void operator()(uint8_t* to, Vec x, Index lanes) const {
    const Bits codes = code(x);
    const Bytes bytes = narrow(codes, codes, codes, codes) ^ flip_;
    __builtin_memcpy(to, &bytes, smaller(lanes, kLanes));
  }

  void operator()(uint8_t* to, const Quad& x, QuadAt /*at*/) const {
    const auto& parts = x.parts;
    store_as(to, narrow(code(parts[0]), code(parts[1]), code(parts[2]), code(parts[3])) ^ flip_);
  }

 private:
  // A sum with this has no fraction.
  static constexpr float kRounder = 0x1.8p23F;

  [[nodiscard]] Bits code(Vec x) const {
    // In this order, NaN gives the least.
    return to_bits(at_most(at_least(least_, x), most_) + kRounder) + offset_;
  }

  Vec least_;
  Vec most_;
  Bits offset_;
  Bytes flip_;
};

template <typename Combine>
[[gnu::flatten]] void zip_with(const ZipCodes args, Combine combine) {
  const CodeReader read_a(args.a_coding);
  const CodeReader read_b(args.b_coding);
  const CodeWriter write(args.out_coding, args.least, args.most);

  for_each_quad(args.count, [&](Index i, auto lanes) {
    const auto result = combine(read_a(args.a + i, lanes) * args.a_coding.scale,
                                read_b(args.b + i, lanes) * args.b_coding.scale);
    write(args.out + i, result / args.out_coding.scale, lanes);
  });
}

/// Calls body(line) with the start of each line of a box.
template <typename Body>
[[gnu::always_inline]] inline void for_each_line(const PoolCodes& args, Index channel, Body body) {
  for (Index i = 0; i < args.extents[0]; ++i) {
    for (Index j = 0; j < args.extents[1]; ++j)
      body(args.in + i * args.steps[0] + j * args.steps[1] + channel);
  }
}

/// Takes maxima a Word of channels at a time. The last word overlaps the one before it.
template <typename Word>
[[gnu::flatten]] void max_by_words(const PoolCodes& args) {
  static constexpr Index kWidth = sizeof(Word);
  const Bytes flip = Bytes{} + flip_of(args.in_coding);

  for (Index next = 0; next < args.channels; next += kWidth) {
    const Index channel = smaller(next, args.channels - kWidth);
    Bytes most{};
    for_each_line(args, channel, [&](const uint8_t* line) {
      for (Index k = 0; k < args.extents[2]; ++k) {
        const auto word = load_as<Word>(line + k * args.steps[2]);
        Bytes codes;
        if constexpr (kWidth == kQuadLanes) {
          codes = word ^ flip;
        } else {
          using Words = uint64_t __attribute__((vector_size(kQuadLanes)));
          codes = __builtin_bit_cast(Bytes, Words{word}) ^ flip;
        }
        most = codes > most ? codes : most;
      }
    });
    most ^= flip;
    __builtin_memcpy(args.out + channel, &most, kWidth);
  }
}

constexpr Index kSide = TransposeBytes::kLeastSide;

/// Interleaving the top half of a square with the bottom rotates the bits of every byte's place by
/// one. Four such rounds exchange the row's bits with the column's.
[[gnu::always_inline]] inline void transpose_square(const uint8_t* from, Index from_stride,
                                                    uint8_t* to, Index to_stride) {
  using Line = uint8_t __attribute__((vector_size(kSide)));
  Line lines[2][kSide];
  REDSHANK_UNROLL
  for (Index i = 0; i < kSide; ++i) lines[0][i] = load_as<Line>(from + i * from_stride);

  REDSHANK_UNROLL
  for (int round = 0; round < 4; ++round) {
    REDSHANK_UNROLL
    for (Index i = 0; i < kSide / 2; ++i) {
      const Line top = lines[round % 2][i];
      const Line bottom = lines[round % 2][kSide / 2 + i];
      Line* const pair = &lines[1 - round % 2][2 * i];
      pair[0] = __builtin_shufflevector(top, bottom, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6,
                                        22, 7, 23);
      pair[1] = __builtin_shufflevector(top, bottom, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                        14, 30, 15, 31);
    }
  }

  REDSHANK_UNROLL
  for (Index i = 0; i < kSide; ++i) store_as(to + i * to_stride, lines[0][i]);
}

// Kernels copy their arguments, since a store of bytes could change them for all that the
// compiler knows.

[[gnu::flatten]] void quantize_bytes(const QuantizeBytes& arguments) {
  const QuantizeBytes args = arguments;
  if (args.scales == nullptr) {
    const CodeWriter write(args.coding);
    for_each_quad(args.count, [&](Index i, auto lanes) {
      write(args.out + i, load(args.in + i, lanes) / args.coding.scale, lanes);
    });
    return;
  }

  const CodeWriter write({.is_signed = args.coding.is_signed});
  for_each_quad(args.count, [&](Index i, auto lanes) {
    const auto steps = CodeWriter::rounded(load(args.in + i, lanes) / load(args.scales + i, lanes));
    write(args.out + i, steps + load(args.zero_points + i, lanes), lanes);
  });
}

[[gnu::flatten]] void dequantize_bytes(const DequantizeBytes& arguments) {
  const DequantizeBytes args = arguments;
  if (args.scales == nullptr) {
    const CodeReader read(args.coding);
    for_each_quad(args.count, [&](Index i, auto lanes) {
      store(args.out + i, read(args.in + i, lanes) * args.coding.scale, lanes);
    });
    return;
  }

  const CodeReader read({.is_signed = args.coding.is_signed});
  for_each_quad(args.count, [&](Index i, auto lanes) {
    const auto steps = read(args.in + i, lanes) - load(args.zero_points + i, lanes);
    store(args.out + i, steps * load(args.scales + i, lanes), lanes);
  });
}

[[gnu::flatten]] void find_range(const FindRange& args) {
  Quad least{};
  Quad most{};
  Ints all_numbers = is_number(Vec{});

  // A lane that is not loaded is zero, which is in the range anyway.
  for_each_quad(args.count, [&](Index i, auto lanes) {
    const auto x = load(args.in + i, lanes);
    least = at_most(least, x);
    most = at_least(most, x);
    all_numbers &= (is_number(part(x, 0)) & is_number(part(x, 1))) &
                   (is_number(part(x, 2)) & is_number(part(x, 3)));
  });

  const auto extreme = [&](const Quad& quad, auto combine) {
    const auto& parts = quad.parts;
    const Vec v = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
    return across(all_numbers ? v : splat(__builtin_nanf("")), combine)[0];
  };
  *args.least = extreme(least, [](Vec a, Vec b) { return minimum(a, b); });
  *args.most = extreme(most, [](Vec a, Vec b) { return maximum(a, b); });
}

void zip_codes(const ZipCodes& args) {
  if (args.kind == BinaryKind::Add) {
    zip_with(args, [](auto a, auto b) { return a + b; });
  } else if (args.kind == BinaryKind::Subtract) {
    zip_with(args, [](auto a, auto b) { return a - b; });
  } else {
    zip_with(args, [](auto a, auto b) { return a * b; });
  }
}

void look_up_codes(const LookUpCodes& arguments) {
  const LookUpCodes args = arguments;
  for (Index i = look_up_registers(args); i < args.count; ++i) args.out[i] = args.table[args.in[i]];
}

void max_codes(const PoolCodes& args) {
  if (args.channels >= kQuadLanes) {
    max_by_words<Bytes>(args);
  } else if (args.channels >= 8) {
    max_by_words<uint64_t>(args);
  } else {
    max_by_words<uint8_t>(args);
  }
}

[[gnu::flatten]] void average_codes(const PoolCodes& args) {
  // The sum of a block is exact, so a long sum rounds once for each block at most.
  static constexpr Index kBlock = 4096;
  const CodeReader read(args.in_coding);
  const CodeWriter write(args.out_coding);
  const float ratio = args.in_coding.scale / args.out_coding.scale;

  for_each_quad(args.channels, [&](Index channel, auto lanes) {
    using Sums = decltype(read(args.in, lanes));
    Sums total{};
    for_each_line(args, channel, [&](const uint8_t* line) {
      for (Index start = 0; start < args.extents[2]; start += kBlock) {
        Sums block{};
        for (Index k = start; k < smaller(start + kBlock, args.extents[2]); ++k)
          block = block + read(line + k * args.steps[2], lanes);
        total = total + block;
      }
    });
    write(args.out + channel, total * ratio / args.divisor, lanes);
  });
}

void transpose_bytes(const TransposeBytes& arguments) {
  const auto [in, out, rows, columns] = arguments;

  // The last square of a row or a column overlaps the one before it.
  for (Index next_row = 0; next_row < rows; next_row += kSide) {
    for (Index next_column = 0; next_column < columns; next_column += kSide) {
      const Index r = smaller(next_row, rows - kSide);
      const Index c = smaller(next_column, columns - kSide);
      transpose_square(in.data + r * in.stride + c, in.stride, out.data + c * out.stride + r,
                       out.stride);
    }
  }
}

}  // namespace

const QuantizeTable kQuantizeTable{REDSHANK_QUANTIZE_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
