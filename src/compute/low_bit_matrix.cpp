#include "compute/low_bit_matrix.h"

#include <algorithm>
#include <cstring>

#include "base/cpu.h"
#include "compute/gemm.h"
#include "value/tensor.h"

namespace redshank::compute {
namespace {

using kernels::LowBitPanels;
using kernels::ZeroPoints;
using Word = std::uint32_t;

constexpr Index kWordSize = sizeof(Word);

bool is_real(ElementType type) {
  return TypeSet{ElementType::Float32, kNarrowFloats}.contains(type);
}

/// A matrix of any type, as bytes.
struct Elements {
  Elements() = default;
  explicit Elements(const Tensor& matrix)
      : data(static_cast<const std::uint8_t*>(matrix.data())),
        size(static_cast<Index>(size_of(matrix.type()))),
        row_step(matrix.strides()[0] * size),
        step(matrix.strides()[1] * size) {}

  [[nodiscard]] const std::uint8_t* at(Index row, Index i) const {
    return data + row * row_step + i * step;
  }

  const std::uint8_t* data = nullptr;
  Index size = 0;
  Index row_step = 0;
  Index step = 0;
};

bool has_bfloat16_scales(const LowBitColumns& part) {
  const Elements scales(part.scales);
  const std::span<const Index> shape = part.scales.shape();
  for (Index row = 0; row < shape[0]; ++row) {
    for (Index i = 0; i < shape[1]; ++i) {
      if (scales.at(row, i)[0] != 0 || scales.at(row, i)[1] != 0) return false;
    }
  }
  return true;
}

/// What makes a code of this type unsigned, when it is added to it.
Word sign_offset(ElementType type, Index bits) {
  using enum ElementType;
  return TypeSet{Int2, Int4, Int8}.contains(type) ? 1U << (bits - 1) : 0;
}

/// Writes the panels of one part.
class Packer {
 public:
  Packer(const LowBitFormat& format, const LowBitColumns& part, const LowBitPanels& panels)
      : format_(format),
        panels_(panels),
        codes_(part.codes),
        scales_(part.scales),
        zero_points_(part.zero_points ? Elements(part.zero_points) : Elements()),
        zero_point_type_(part.zero_points ? part.zero_points.type() : ElementType::Undefined),
        sign_offset_(sign_offset(part.codes.type(), format.bits)) {}

  /// Writes the panel whose first `count` columns are the part's from `column` on.
  void pack(Index column, Index count, std::uint8_t* panel) const {
    if (count < width_) std::fill_n(panel, panels_.panel_stride, 0);

    const Index codes_per_word = 32 / panels_.bits;
    const Index padded_depth = round_up(panels_.depth, panels_.group);
    for (Index k = 0, block = 0; k < padded_depth; ++block) {
      pack_parameters(column, count, block, panel);
      panel += panels_.code_offset;
      const Index end = std::min(k + panels_.block, padded_depth);
      for (; k < end; k += codes_per_word, panel += width_ * kWordSize)
        pack_words(column, count, k, panel);
    }
  }

 private:
  /// Where the code at some place in a row is.
  struct Field {
    Index byte;
    Word shift;
  };

  [[nodiscard]] Field field(Index i) const {
    if (!format_.shares_bytes) return {i, 0};
    return {i * format_.bits >> 3, static_cast<Word>(i * format_.bits & 7)};
  }

  [[nodiscard]] Word unsigned_code(const Elements& codes, Index row, Field place) const {
    const Word mask = (1U << format_.bits) - 1;
    return ((Word{*codes.at(row, place.byte)} >> place.shift) + sign_offset_) & mask;
  }

  void pack_parameters(Index column, Index count, Index block, std::uint8_t* to) const {
    std::uint8_t* const zero_points = to + panels_.zero_point_offset;
    for (Index c = 0; c < count; ++c) {
      const std::uint8_t* const scale = scales_.at(column + c, block);
      if (panels_.scale_type == WeightType::Float32) {
        std::memcpy(to + c * 4, scale, 4);
      } else {
        std::memcpy(to + c * 2, scale + scales_.size - 2, 2);  // a float32's high half
      }

      if (panels_.zero_points == ZeroPoints::Bytes) {
        zero_points[c] =
            static_cast<std::uint8_t>(unsigned_code(zero_points_, column + c, field(block)));
      } else if (panels_.zero_points == ZeroPoints::Floats) {
        const float value = read_real(zero_point_type_, zero_points_.at(column + c, block));
        std::memcpy(zero_points + c * kFloatSize, &value, kFloatSize);
      }
    }
  }

  void pack_words(Index column, Index count, Index k, std::uint8_t* to) const {
    const Index codes = std::min(32 / panels_.bits, panels_.depth - k);
    const bool as_stored = format_.shares_bytes && format_.bits == panels_.bits &&
                           codes_.step == 1 && codes * panels_.bits == 32;
    const Elements source = codes_;
    if (as_stored) {
      const std::uint8_t* from = source.at(column, field(k).byte);
      for (Index c = 0; c < count; ++c, from += source.row_step)
        std::memcpy(to + c * kWordSize, from, kWordSize);
      return;
    }

    // Panels are aligned.
    auto* const words = reinterpret_cast<Word*>(to);
    std::fill_n(words, count, 0);
    for (Index i = 0; i < codes; ++i) {
      const Field place = field(k + i);
      for (Index c = 0; c < count; ++c)
        words[c] |= unsigned_code(source, column + c, place) << (i * panels_.bits);
    }
  }

  LowBitFormat format_;
  LowBitPanels panels_;
  Elements codes_;
  Elements scales_;
  Elements zero_points_;
  ElementType zero_point_type_;
  Word sign_offset_;
  Index width_ = active_kernels().panel_width;
};

void release_rows(const Tensor& matrix, Span rows) {
  if (!matrix || matrix.strides()[0] < matrix.strides()[1]) return;  // they are not apart
  const Layout layout = layout_of(matrix);
  release_pages(view_of(matrix, {{rows.count, layout.shape[1]}, layout.strides},
                        rows.first * layout.strides[0]));
}

float widen(WeightType type, const void* from) {
  float value = 0;
  active_kernels().widen({from, type, &value, 1});
  return value;
}

}  // namespace

LowBitMatrix LowBitMatrix::plan(const LowBitFormat& format, std::span<const LowBitColumns> parts,
                                bool narrow) {
  const LowBitColumns& first = parts[0];
  LowBitMatrix matrix;
  for (const LowBitColumns& part : parts) matrix.columns += part.codes.shape()[0];

  LowBitPanels& panels = matrix.panels;
  panels.depth = format.depth;
  panels.bits = std::max<Index>(format.bits, 4);
  const bool has_large_groups = format.blocks() <= 1 || format.block % kernels::kLargestGroup == 0;
  panels.group = has_large_groups ? kernels::kLargestGroup : kSmallestBlock;
  const Index padded_depth = round_up(format.depth, panels.group);
  panels.block = format.blocks() > 1 ? format.block : std::max(padded_depth, panels.group);

  panels.scale_type = weight_type(first.scales.type());
  if (narrow && format.depth > 0 && panels.scale_type == WeightType::Float32 &&
      std::ranges::all_of(parts, has_bfloat16_scales)) {
    panels.scale_type = WeightType::BFloat16;
  }

  Index zero_point_size = 0;
  if (!first.zero_points) {
    panels.zero_point =
        static_cast<float>(format.shares_bytes ? 1U << (format.bits - 1)
                                               : sign_offset(first.codes.type(), format.bits));
  } else {
    const bool real = is_real(first.zero_points.type());
    panels.zero_points = real ? ZeroPoints::Floats : ZeroPoints::Bytes;
    zero_point_size = real ? kFloatSize : 1;
  }

  const Index width = active_kernels().panel_width;
  panels.zero_point_offset = width * size_of(panels.scale_type);
  panels.code_offset = panels.zero_point_offset + width * zero_point_size;
  panels.block_stride = panels.code_offset + panels.block * panels.bits / 8 * width;
  panels.panel_stride =
      format.blocks() * panels.code_offset + padded_depth * panels.bits / 8 * width;
  return matrix;
}

Index LowBitMatrix::bytes() const {
  return checked_multiply(ceil_div(columns, active_kernels().panel_width), panels.panel_stride);
}

void LowBitMatrix::pack(const LowBitFormat& format, std::span<const LowBitColumns> parts,
                        std::byte* to, Crew& crew) const {
  // The source is read in slabs, so that little of it is resident at once.
  constexpr Index kSlabBytes = Index{1} << 21;
  const Index width = active_kernels().panel_width;
  const Index stride = panels.panel_stride;
  if (stride == 0) return;

  auto* next = reinterpret_cast<std::uint8_t*>(to);
  for (const LowBitColumns& part : parts) {
    const Packer packer(format, part, panels);
    const Index count = part.codes.shape()[0];
    const Index slab_columns = ceil_div(kSlabBytes, stride) * width;

    for (Index start = 0; start < count; start += slab_columns) {
      const Span slab{start, std::min(slab_columns, count - start)};
      const Index slab_panels = ceil_div(slab.count, width);
      crew.for_ranges(slab_panels, kSlabBytes / 32 / stride, [&](Index first, Index last, int) {
        for (Index panel = first; panel < last; ++panel) {
          const Index column = start + panel * width;
          packer.pack(column, std::min(width, count - column), next + panel * stride);
        }
      });
      next += slab_panels * stride;
      for (const Tensor* source : {&part.codes, &part.scales, &part.zero_points})
        release_rows(*source, slab);
    }
  }
}

LowBitPanels LowBitMatrix::from(Index column) const {
  LowBitPanels rest = panels;
  rest.data += column / active_kernels().panel_width * panels.panel_stride;
  return rest;
}

void LowBitMatrix::read_column(Index column, float* out) const {
  const Index width = active_kernels().panel_width;
  const Index lane = column % width;
  const auto bits = static_cast<Word>(panels.bits);
  const std::uint8_t* next = from(column).data;

  for (Index k = 0; k < panels.depth;) {
    const float scale = widen(panels.scale_type, next + lane * size_of(panels.scale_type));
    const std::uint8_t* const zero_points = next + panels.zero_point_offset;
    float zero_point = panels.zero_point;
    if (panels.zero_points == ZeroPoints::Bytes) zero_point = zero_points[lane];
    if (panels.zero_points == ZeroPoints::Floats)
      zero_point = widen(WeightType::Float32, zero_points + lane * kFloatSize);
    next += panels.code_offset;

    for (const Index end = std::min(k + panels.block, panels.depth); k < end;
         next += width * kWordSize) {
      const Word word = reinterpret_cast<const Word*>(next)[lane];
      for (Word shift = 0; shift < 32 && k < end; shift += bits, ++k)
        out[k] = (static_cast<float>(word >> shift & ((1U << bits) - 1)) - zero_point) * scale;
    }
  }
}

float read_real(ElementType type, const void* from) { return widen(weight_type(type), from); }

}  // namespace redshank::compute
