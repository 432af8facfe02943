// Signed codes are worked on as unsigned ones: flipping the top bit adds 128.

#include "kernels/quantize.h"

#include "kernels/quad.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

#if defined(__AVX2__)

/// Looks up as many whole registers as there are, and gives the count of bytes done.
///
/// A shuffle reads a row of 16 entries, or gives zero for a negative index. Stepping an index down
/// by 16 at a time thus reads every row up to its own, and rows are stored as differences.
Index look_up_registers(const LookUpCodes& args) {
  constexpr Index kRows = 16;
  Raw rows[kRows];
  REDSHANK_UNROLL
  for (Index r = 0; r < kRows; ++r) rows[r] = broadcast_block(args.table + 16 * r);
  REDSHANK_UNROLL
  for (Index r = kRows - 1; r > 0; --r) {
    if (r != kRows / 2) rows[r] ^= rows[r - 1];
  }

  const Raw step = REDSHANK_AVX(set1_epi8)(16);
  Index done = 0;
  for (; done + kVectorBytes <= args.count; done += kVectorBytes) {
    Raw low = read<Raw>(args.in + done);
    Raw high = low ^ REDSHANK_AVX(set1_epi8)(-128);
    Raw found{};
    REDSHANK_UNROLL
    for (Index r = 0; r < kRows / 2; ++r) {
      found ^= REDSHANK_AVX(shuffle_epi8)(rows[r], low) ^
               REDSHANK_AVX(shuffle_epi8)(rows[kRows / 2 + r], high);
      low = REDSHANK_AVX(subs_epi8)(low, step);
      high = REDSHANK_AVX(subs_epi8)(high, step);
    }
    write(args.out + done, found);
  }
  return done;
}

#elif defined(__aarch64__)

/// An instruction reads a quarter of the table, and leaves a byte alone if its index is past that.
Index look_up_registers(const LookUpCodes& args) {
  uint8x16x4_t quarters[4];
  REDSHANK_UNROLL
  for (Index i = 0; i < 4; ++i) quarters[i] = vld1q_u8_x4(args.table + 64 * i);

  Index done = 0;
  for (; done + kVectorBytes <= args.count; done += kVectorBytes) {
    Bytes index = read<Bytes>(args.in + done);
    Bytes found{};
    REDSHANK_UNROLL
    for (Index i = 0; i < 4; ++i, index -= 64) found = vqtbx4q_u8(found, quarters[i], index);
    write(args.out + done, found);
  }
  return done;
}

#else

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
      return distances(from);
    const Bytes some = load_bytes(from, lanes);
    return distances(reinterpret_cast<const uint8_t*>(&some));
  }

  Quad operator()(const uint8_t* from, QuadAt at) const {
    return {{distances(from), distances(from + at.step), distances(from + 2 * at.step),
             distances(from + 3 * at.step)}};
  }

 private:
  // The low bits of this float count ones.
  static constexpr float kWhole = 0x1p23F;

  [[nodiscard]] Vec distances(const uint8_t* from) const {
    return from_bits(spread_bytes(from) ^ pattern_) - origin_;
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
    store_bytes(to, narrow_to_bytes(codes, codes, codes, codes) ^ flip_, lanes);
  }

  void operator()(uint8_t* to, const Quad& x, QuadAt /*at*/) const {
    const auto& parts = x.parts;
    write(to,
          narrow_to_bytes(code(parts[0]), code(parts[1]), code(parts[2]), code(parts[3])) ^ flip_);
  }

 private:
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
  const CodeReader decode_a(args.a_coding);
  const CodeReader decode_b(args.b_coding);
  const CodeWriter encode(args.out_coding, args.least, args.most);

  for_each_quad(args.count, [&](Index i, auto lanes) {
    const auto result = combine(decode_a(args.a + i, lanes) * args.a_coding.scale,
                                decode_b(args.b + i, lanes) * args.b_coding.scale);
    encode(args.out + i, result / args.out_coding.scale, lanes);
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
        const auto word = read<Word>(line + k * args.steps[2]);
        Bytes codes;
        if constexpr (kWidth == kQuadLanes) {
          codes = word ^ flip;
        } else {
          using Words = uint64_t __attribute__((vector_size(kVectorBytes)));
          codes = as<Bytes>(Words{word}) ^ flip;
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
  for (Index i = 0; i < kSide; ++i) lines[0][i] = read<Line>(from + i * from_stride);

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
  for (Index i = 0; i < kSide; ++i) write(to + i * to_stride, lines[0][i]);
}

// Kernels copy their arguments, since a store of bytes could change them for all that the
// compiler knows.

[[gnu::flatten]] void quantize_bytes(const QuantizeBytes& arguments) {
  const QuantizeBytes args = arguments;
  if (args.scales == nullptr) {
    const CodeWriter encode(args.coding);
    for_each_quad(args.count, [&](Index i, auto lanes) {
      encode(args.out + i, load(args.in + i, lanes) / args.coding.scale, lanes);
    });
    return;
  }

  const CodeWriter encode({.is_signed = args.coding.is_signed});
  for_each_quad(args.count, [&](Index i, auto lanes) {
    const auto steps = CodeWriter::rounded(load(args.in + i, lanes) / load(args.scales + i, lanes));
    encode(args.out + i, steps + load(args.zero_points + i, lanes), lanes);
  });
}

[[gnu::flatten]] void dequantize_bytes(const DequantizeBytes& arguments) {
  const DequantizeBytes args = arguments;
  if (args.scales == nullptr) {
    const CodeReader decode(args.coding);
    for_each_quad(args.count, [&](Index i, auto lanes) {
      store(args.out + i, decode(args.in + i, lanes) * args.coding.scale, lanes);
    });
    return;
  }

  const CodeReader decode({.is_signed = args.coding.is_signed});
  for_each_quad(args.count, [&](Index i, auto lanes) {
    const auto steps = decode(args.in + i, lanes) - load(args.zero_points + i, lanes);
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
  const CodeReader decode(args.in_coding);
  const CodeWriter encode(args.out_coding);
  const float ratio = args.in_coding.scale / args.out_coding.scale;

  for_each_quad(args.channels, [&](Index channel, auto lanes) {
    using Sums = decltype(decode(args.in, lanes));
    Sums total{};
    for_each_line(args, channel, [&](const uint8_t* line) {
      for (Index start = 0; start < args.extents[2]; start += kBlock) {
        Sums block{};
        for (Index k = start; k < smaller(start + kBlock, args.extents[2]); ++k)
          block = block + decode(line + k * args.steps[2], lanes);
        total = total + block;
      }
    });
    encode(args.out + channel, total * ratio / args.divisor, lanes);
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
