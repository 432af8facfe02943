// Products with weights that stay packed, and the table of this family.
//
// With one row, a product is bound by memory as bytes, and as floats by unpacking the codes. So a
// code is only masked and converted. That leaves it multiplied by a power of two, by which its
// activation has been divided, and its scale and zero point are applied to a whole group's sum.

#include "kernels/low_bit.h"

#include "kernels/epilogue.h"
#include "kernels/low_bit_bytes.h"
#include "kernels/weights.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

using namespace low_bit;

// The sums of this many rows by a panel take half the registers, and unpacking has the rest.
constexpr int kMostRows = kRegisters / 4;

// How far ahead of its use each panel is fetched.
constexpr Index kPrefetchBytes = 1024;

/// Code i of each word, divided by unit_of(i). It is masked where it lies, except that the last
/// would reach the sign bit.
template <int CodeBits>
inline Vec unpack(Bits words, Index i) {
  constexpr uint32_t kMask = (1U << CodeBits) - 1;
  const auto shift = static_cast<uint32_t>(i * CodeBits);
  return to_floats(shift + CodeBits < 32 ? words & (kMask << shift) : words >> shift);
}

constexpr float unit_of(Index i, Index bits) {
  return (i + 1) * bits < 32 ? 1 / static_cast<float>(1U << (i * bits)) : 1;
}

/// Vector `v` of the scales of the block at `block`.
inline Vec load_scales(const LowBitPanels& b, const uint8_t* block, Index v) {
  const auto* const scales = reinterpret_cast<const char*>(block);
  if (b.scale_type == WeightType::Float32) return load(scales + v * kVectorBytes);
  const char* const halves = scales + v * kVectorBytes / 2;
  return b.scale_type == WeightType::Float16 ? load_weights<WeightType::Float16>(halves)
                                             : load_weights<WeightType::BFloat16>(halves);
}

inline Vec load_zero_points(const LowBitPanels& b, const uint8_t* block, Index v) {
  if (b.zero_points == ZeroPoints::Uniform) return splat(b.zero_point);
  const uint8_t* const zero_points = block + b.zero_point_offset;
  return b.zero_points == ZeroPoints::Bytes ? to_floats(spread_bytes(zero_points + v * kLanes))
                                            : load(zero_points + v * kVectorBytes);
}

void prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the weights
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

/// The sums of one group of a tile, for each type of activation.
template <typename T, int CodeBits, int Height, int Vectors>
struct GroupSums;

template <int CodeBits, int Height, int Vectors>
struct GroupSums<float, CodeBits, Height, Vectors> {
  static constexpr int kCodes = 32 / CodeBits;
  static constexpr float kCentre = 0;

  Vec sums[Height][Vectors] = {};

  GroupSums(Rows<const Group<float>> a, GroupCodes words) {
    Index k = 0;
    do {
      REDSHANK_UNROLL
      for (int i = 0; i < kCodes; ++i) add(a, k, words, i);
      words.first += kWordRowBytes;
      k += kCodes;
    } while (k < words.count);
  }

  /// Adds the products of code i of the first row of words.
  void add(Rows<const Group<float>> a, Index k, GroupCodes words, int i) {
    Vec codes[Vectors];
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      const Vec x = splat(a.data[r * a.stride].values[k + i]);
      REDSHANK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        if (r == 0) codes[v] = unpack<CodeBits>(words(0, v), i);
        accumulate(sums[r][v], x, codes[v]);
      }
    }
    forget_loads();
  }

  [[nodiscard]] Vec total(int r, int v, const Group<float>& /*group*/) const { return sums[r][v]; }
};

template <int CodeBits, int Height, int Vectors>
struct GroupSums<int8_t, CodeBits, Height, Vectors> : ByteSums<CodeBits, Height, Vectors> {
  using Exact = ByteSums<CodeBits, Height, Vectors>;
  using Exact::Exact;

  [[nodiscard]] Vec total(int r, int v, const Group<int8_t>& group) const {
    return Exact::total(r, v) * group.scale;
  }
};

/// Where a tile is. If other tiles share its panel, they fetch the next one between them.
struct Place {
  Index row = 0;
  Index column = 0;
  uintptr_t next_panel = 0;
  Index prefetch_step = 0;  // bytes for each group, or zero for a tile that is alone
};

template <typename T, int CodeBits, int Height, int Panels>
struct Tile {
  static constexpr int kVectors = Panels * kPanelVectors;
  static constexpr Index kCodes = 32 / CodeBits;
  using Sums = GroupSums<T, CodeBits, Height, kVectors>;

  Vec totals[Height][kVectors];  // in memory, which leaves the registers to a group's sums

  /// Fetches as much as a group takes, further on in each panel or else in those of the next tile.
  static void prefetch_streams(const uint8_t* codes, Index offset, Index panel_stride) {
    constexpr Index kGroupBytes = kLargestGroup / kCodes * kWordRowBytes + kWordRowBytes * 5 / 4;
    uintptr_t ahead = reinterpret_cast<uintptr_t>(codes) + kPrefetchBytes;
    if (offset + kPrefetchBytes >= panel_stride) ahead += (Panels - 1) * panel_stride;

    REDSHANK_UNROLL
    for (int p = 0; p < Panels; ++p, ahead += panel_stride) {
      REDSHANK_UNROLL
      for (Index line = 0; line < kGroupBytes; line += kCacheLine) prefetch(ahead + line);
    }
  }

  void add_scaled(const Sums& sums, const Group<T>* group, Index a_stride, const uint8_t* block,
                  const LowBitPanels& b) {
    REDSHANK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const uint8_t* const parameters = block + v / kPanelVectors * b.panel_stride;
      const Vec scale = load_scales(b, parameters, v % kPanelVectors);
      const Vec zero_point = load_zero_points(b, parameters, v % kPanelVectors) - Sums::kCentre;
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) {
        const Group<T>& x = group[r * a_stride];
        const Vec centred = mul_add(zero_point, x.negated_sum, sums.total(r, v, x));
        totals[r][v] = mul_add(centred, scale, totals[r][v]);
      }
      forget_loads();
    }
  }

  void multiply(const LowBitProduct<T>& args, Place& place) {
    const LowBitPanels b = args.b;
    const Index a_stride = args.a.stride;
    const Group<T>* group = args.a.data + place.row * a_stride;
    const uint8_t* const panel = b.data + place.column / kPanelWidth * b.panel_stride;
    const uint8_t* codes = panel;
    const uint8_t* block = panel;

    REDSHANK_UNROLL
    for (int i = 0; i < Height * kVectors; ++i) totals[i / kVectors][i % kVectors] = Vec{};

    for (Index k = 0, block_end = 0; k < b.depth; k += b.group, ++group) {
      if (k == block_end) {
        block = codes;
        codes += b.code_offset;
        block_end += b.block;
      }
      if (place.prefetch_step == 0) {
        prefetch_streams(codes, codes - panel, b.panel_stride);
      } else {
        prefetch(place.next_panel += place.prefetch_step);
      }
      add_scaled(Sums({group, a_stride}, {codes, b.panel_stride, b.group}), group, a_stride, block,
                 b);
      codes += b.group * (kWordRowBytes / kCodes);
    }
  }
};

/// Stores a tile's totals, whose rows are `vectors` apart, with the first part of the epilogue.
template <typename T>
[[gnu::noinline]] void store_tile(const LowBitProduct<T>& args, const Place& place,
                                  const Vec* totals, Index height, Index vectors) {
  const RegisterEpilogue finish(args.epilogue);
  const Rows<float> c = args.c;
  for_each_vector(
      smaller(vectors * kLanes, args.columns - place.column), [&](Index offset, Index lanes) {
        const Index column = place.column + offset;
        const Vec bias = load_bias(args.epilogue, column, lanes);
        const Vec* total = totals + offset / kLanes;
        for (Index row = place.row, end = row + height; row < end; ++row, total += vectors)
          store(c.data + row * c.stride + column, finish(*total + bias, row, column, lanes), lanes);
      });
}

template <typename T, int CodeBits, int Height, int Panels>
[[gnu::flatten, gnu::noinline]] void compute_tile(const LowBitProduct<T>& args, Place& place) {
  Tile<T, CodeBits, Height, Panels> tile;
  tile.multiply(args, place);
  store_tile(args, place, &tile.totals[0][0], Height, tile.kVectors);
}

/// One or two rows take several panels at once: for enough sums to hide a multiply-add's latency,
/// and because several streams draw more of the memory's bandwidth.
template <typename T, int CodeBits, int Height, int Panels>
void walk_wide_tiles(const LowBitProduct<T>& args, Place& place) {
  constexpr Index kWidth = Index{Panels} * kPanelWidth;
  for (; place.column + kWidth <= args.columns; place.column += kWidth)
    compute_tile<T, CodeBits, Height, Panels>(args, place);
}

template <typename T, int CodeBits>
void walk_tiles(const LowBitProduct<T>& args) {
  Place place;
  if (args.rows == 1) walk_wide_tiles<T, CodeBits, 1, 4>(args, place);
  if (args.rows == 1) walk_wide_tiles<T, CodeBits, 1, 2>(args, place);
  if (args.rows == 2) walk_wide_tiles<T, CodeBits, 2, 2>(args, place);

  const LowBitPanels& b = args.b;
  const Index steps = (args.rows + kMostRows - 1) / kMostRows * (b.depth / b.group);
  if (args.rows > kMostRows && steps > 0) place.prefetch_step = b.panel_stride / steps + 1;

  for (; place.column < args.columns; place.column += kPanelWidth) {
    place.next_panel =
        reinterpret_cast<uintptr_t>(b.data) + (place.column / kPanelWidth + 1) * b.panel_stride;
    for (place.row = 0; place.row < args.rows; place.row += kMostRows) {
      unrolled<kMostRows>([&]<int Less>() {
        if (smaller(args.rows - place.row, kMostRows) == kMostRows - Less)
          compute_tile<T, CodeBits, kMostRows - Less, 1>(args, place);
      });
    }
  }
  finish_in_cache(args.epilogue, args.c, 0, 0, args.rows, args.columns);
}

/// Calls body(values, group) for every group, with zeros for the values that it lacks.
template <typename T, typename Body>
[[gnu::flatten]] void for_each_group(const Grouping<T>& args, Body body) {
  for (Index r = 0; r < args.rows; ++r) {
    const float* const row = args.in.data + r * args.in.stride;
    Group<T>* group = args.out.data + r * args.out.stride;
    for (Index k = 0; k < args.b.depth; k += args.b.group) {
      const Index count = smaller(args.b.group, args.b.depth - k);
      Vec values[kGroupVectors];
      REDSHANK_UNROLL
      for (Index v = 0; v < kGroupVectors; ++v) {
        const Index lanes = smaller(count - v * kLanes, kLanes);
        values[v] = lanes > 0 ? load(row + k + v * kLanes, lanes) : Vec{};
      }
      body(values, *group++);
    }
  }
}

template <int CodeBits>
[[gnu::flatten]] void expand(const ExpandPanel& args) {
  constexpr Index kCodes = 32 / CodeBits;
  constexpr uint32_t kMask = (1U << CodeBits) - 1;
  const LowBitPanels b = args.b;
  const Index last = args.first + args.count;
  float* out = args.out;

  // Each run of rows shares its scales.
  for (Index k = args.first; k < last;) {
    const Index index = k / b.block;
    const Index end = args.blocks != nullptr ? k + 1 : smaller((index + 1) * b.block, last);
    const uint8_t* const block =
        b.data + (args.blocks != nullptr ? args.blocks[k] : index) * b.block_stride;
    const uint8_t* const words = b.data + (index + 1) * b.code_offset;

    Vec scales[kPanelVectors];
    Vec zero_points[kPanelVectors];
    REDSHANK_UNROLL
    for (Index v = 0; v < kPanelVectors; ++v) {
      scales[v] = load_scales(b, block, v);
      zero_points[v] = load_zero_points(b, block, v);
    }

    while (k < end) {
      const GroupCodes row{words + k / kCodes * kWordRowBytes, 0, kCodes};
      const auto expand_code = [&](Index i) {
        REDSHANK_UNROLL
        for (Index v = 0; v < kPanelVectors; ++v, out += kLanes) {
          const Bits code = (row(0, v) >> static_cast<uint32_t>(i * CodeBits)) & kMask;
          store(out, (to_floats(code) - zero_points[v]) * scales[v]);
        }
      };
      if (k % kCodes == 0 && k + kCodes <= end) {
        REDSHANK_UNROLL
        for (Index i = 0; i < kCodes; ++i) expand_code(i);
        k += kCodes;
      } else {
        expand_code(k++ % kCodes);
      }
    }
  }
}

void group_floats(const Grouping<float>& args) {
  constexpr Index kUnits = 16;
  float units[kUnits];
  REDSHANK_UNROLL
  for (Index i = 0; i < kUnits; ++i)
    units[i] = args.b.bits == 4 ? unit_of(i % 8, 4) : unit_of(i % 4, 8);

  for_each_group(args, [&](const Vec(&values)[kGroupVectors], Group<float>& group) {
    Vec sum{};
    REDSHANK_UNROLL
    for (Index v = 0; v < kGroupVectors; ++v) {
      sum += values[v];
      store(group.values + v * kLanes, values[v] * load(units + v * kLanes % kUnits));
    }
    group.scale = 1;
    group.negated_sum = -sum_across(sum)[0];
  });
}

void group_bytes(const Grouping<int8_t>& args) {
  constexpr float kLeastRange = 0x1p-120F;  // 127 divided by much less would overflow

  for_each_group(args, [&](const Vec(&values)[kGroupVectors], Group<int8_t>& group) {
    // As integers, magnitudes keep their order and a NaN is the greatest.
    Ints greatest{};
    REDSHANK_UNROLL
    for (const Vec value : values) greatest = greater(greatest, as<Ints>(abs(value)));
    const float range = across(as<Vec>(greatest), [](Vec a, Vec b) {
      return as<Vec>(greater(as<Ints>(a), as<Ints>(b)));
    })[0];
    const float factor = range >= kLeastRange ? 127 / range : 0;

    Ints codes[kGroupVectors];
    Vec sum{};
    REDSHANK_UNROLL
    for (int v = 0; v < kGroupVectors; ++v) {
      const Vec rounded = values[v] * factor + kRounder;
      codes[v] = as<Ints>(to_bits(rounded) - to_bits(splat(kRounder)));
      sum += rounded - kRounder;
    }
    store_group(group.values, codes, args.b.bits == 4);
    group.scale = range / 127;
    group.negated_sum = -sum_across(sum)[0] * group.scale;
  });
}

void low_bit_by_floats(const LowBitProduct<float>& args) {
  args.b.bits == 4 ? walk_tiles<float, 4>(args) : walk_tiles<float, 8>(args);
}

void low_bit_by_bytes(const LowBitProduct<int8_t>& args) {
  args.b.bits == 4 ? walk_tiles<int8_t, 4>(args) : walk_tiles<int8_t, 8>(args);
}

void expand_panel(const ExpandPanel& args) { args.b.bits == 4 ? expand<4>(args) : expand<8>(args); }

}  // namespace

const LowBitTable kLowBitTable{.tile_rows = kMostRows,
                               REDSHANK_LOW_BIT_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
