// Brings both sides of an integer product to the forms that its kernel reads.

#include "kernels/integer_form.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// A byte in every place of a chunk, for for_each_chunk().
template <typename Chunk>
Chunk repeated(uint8_t byte) {
  if constexpr (requires(Chunk chunk) { chunk[0]; }) {
    return Chunk{} + byte * 0x01010101U;
  } else {
    return static_cast<Chunk>(byte * 0x0101010101010101U);
  }
}

void copy_run(uint8_t* to, const uint8_t* from, Index count, uint8_t flip) {
  for_each_chunk(count, [=]<typename Chunk>(Index offset, Chunk /*chunk*/) {
    write<Chunk>(to + offset, read<Chunk>(from + offset) ^ repeated<Chunk>(flip));
  });
}

void fill_run(uint8_t* to, Index count, uint8_t fill) {
  for_each_chunk(count, [=]<typename Chunk>(Index offset, Chunk /*chunk*/) {
    write(to + offset, repeated<Chunk>(fill));
  });
}

/// Writes the part of one window that lies in one row of the input, from pixel `p` on.
[[gnu::noinline]] void gather_taps(const IntegerGather& args, const uint8_t* row, Index p,
                                   uint8_t* to) {
  for (Index j = 0; j < args.width; ++j, p += args.dilation, to += args.channels) {
    if (row != nullptr && p >= 0 && p < args.input_width) {
      copy_run(to, row + p * args.pixel_stride, args.channels, sign_flip(args.is_signed));
    } else {
      fill_run(to, args.channels, args.fill);
    }
  }
}

}  // namespace

void integer_plan(const IntegerPlan& args) { plan_panel(args); }
void integer_pack(const IntegerPack& args) { pack_panel(args); }

void integer_row_sums(const IntegerRowSums& args) {
  for (Index r = 0; r < args.rows; ++r) {
    const uint8_t* const row = args.in.data + r * args.in.stride;
    Bits sums{};
    Index c = 0;
    for (constexpr Index kSize = sizeof(Bits); c + kSize <= args.columns; c += kSize)
      add_bytes(sums, read<Bits>(row + c));

    uint32_t sum = 0;
    for (int i = 0; i < kLanes; ++i) sum += sums[i];
    for (; c < args.columns; ++c) sum += row[c];
    args.out[r] = static_cast<int32_t>(sum);
  }
}

[[gnu::flatten]] void integer_gather(const IntegerGather& args) {
  // A copy, which the bytes that are written cannot alias.
  const IntegerGather line = args;
  const Index run = line.width * line.channels;
  const bool is_one_run =
      line.width == 1 || (line.dilation == 1 && line.pixel_stride == line.channels);
  const Index last_inside = is_one_run ? line.input_width - line.width : -1;

  for (Index i = 0; i < line.height; ++i) {
    const uint8_t* const row = line.input_rows[i];
    uint8_t* to = line.out.data + i * run;
    Index p = -line.padding;
    for (Index x = 0; x < line.output_width; ++x, p += line.stride, to += line.out.stride) {
      if (row != nullptr && p >= 0 && p <= last_inside) [[likely]] {
        copy_run(to, row + p * line.pixel_stride, run, sign_flip(line.is_signed));
      } else {
        gather_taps(args, row, p, to);
      }
    }
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
