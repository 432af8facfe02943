// Above each decoder are its block's fields, in order. Scales are float16 unless it says otherwise.

#include "compute/block_formats.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compute/convert.h"

namespace redshank::compute {
namespace {

using Bytes = const std::uint8_t*;

constexpr Index kLongestBlock = 256;

float half_at(Bytes bytes) {
  std::uint16_t half = 0;
  std::memcpy(&half, bytes, sizeof half);
  float value = 0;
  decode_minifloats(ElementType::Float16, &half, &value, 1);
  return value;
}

/// Field i of those that lie in planes: the lowest `Bits` of each of `Width` bytes, then their next
/// bits, and so on, before the next `Width` bytes.
template <int Bits, int Width>
int field(Bytes bytes, int i) {
  constexpr int kPlanes = 8 / Bits;
  const int plane = i / Width;
  return bytes[plane / kPlanes * Width + i % Width] >> (plane % kPlanes * Bits) & ((1 << Bits) - 1);
}

int signed_byte(Bytes bytes, int i) { return static_cast<std::int8_t>(bytes[i]); }

/// out[i] = scale * code(i), for each i in the given group of `Size` elements.
template <int Size, typename Code>
void scale_group(float* out, int group, float scale, Code code) {
  for (int i = group * Size; i < (group + 1) * Size; ++i)
    out[i] = scale * static_cast<float>(code(i));
}

/// The same, plus an offset.
template <int Size, typename Code>
void scale_group(float* out, int group, float scale, float offset, Code code) {
  scale_group<Size>(out, group, scale, code);
  for (int i = group * Size; i < (group + 1) * Size; ++i) out[i] += offset;
}

float times(float scale, int factor) { return scale * static_cast<float>(factor); }

// Blocks with one scale.

/// Scale, nibbles.
void q4_0(Bytes block, float* out) {
  scale_group<32>(out, 0, half_at(block), [=](int i) { return field<4, 16>(block + 2, i) - 8; });
}

/// Scale, offset, nibbles.
void q4_1(Bytes block, float* out) {
  scale_group<32>(out, 0, half_at(block), half_at(block + 2),
                  [=](int i) { return field<4, 16>(block + 4, i); });
}

/// Four bytes of fifth bits, then nibbles.
int five_bits(Bytes bytes, int i) {
  return field<1, 1>(bytes, i) << 4 | field<4, 16>(bytes + 4, i);
}

/// Scale, codes.
void q5_0(Bytes block, float* out) {
  scale_group<32>(out, 0, half_at(block), [=](int i) { return five_bits(block + 2, i) - 16; });
}

/// Scale, offset, codes.
void q5_1(Bytes block, float* out) {
  scale_group<32>(out, 0, half_at(block), half_at(block + 2),
                  [=](int i) { return five_bits(block + 4, i); });
}

/// Scale, bytes.
void q8_0(Bytes block, float* out) {
  scale_group<32>(out, 0, half_at(block), [=](int i) { return signed_byte(block + 2, i); });
}

/// Scale, a sum that only products use, bytes.
void q8_1(Bytes block, float* out) {
  scale_group<32>(out, 0, half_at(block), [=](int i) { return signed_byte(block + 4, i); });
}

/// A float32 scale, bytes, sums that only products use.
void q8_k(Bytes block, float* out) {
  float scale = 0;
  std::memcpy(&scale, block, sizeof scale);
  scale_group<256>(out, 0, scale, [=](int i) { return signed_byte(block + 4, i); });
}

/// Scale, signs.
void q1_0(Bytes block, float* out) {
  scale_group<128>(out, 0, half_at(block),
                   [=](int i) { return 2 * field<1, 1>(block + 2, i) - 1; });
}

/// Scale, pairs of bits.
void q2_0(Bytes block, float* out) {
  scale_group<64>(out, 0, half_at(block), [=](int i) { return field<2, 1>(block + 2, i) - 1; });
}

/// Pairs of bits, scale.
void tq2_0(Bytes block, float* out) {
  scale_group<256>(out, 0, half_at(block + 64), [=](int i) { return field<2, 32>(block, i) - 1; });
}

/// Field i of those that lie in planes of ternary digits. Each byte is a fraction of 256.
int trit(Bytes bytes, int width, int i) {
  constexpr int kPowers[] = {1, 3, 9, 27, 81};
  return bytes[i % width] * kPowers[i / width] % 256 * 3 / 256;
}

/// 32 and then 16 bytes of five digits, 4 bytes of four digits, scale.
void tq1_0(Bytes block, float* out) {
  scale_group<256>(out, 0, half_at(block + 52), [=](int i) {
    if (i < 160) return trit(block, 32, i) - 1;
    return (i < 240 ? trit(block + 32, 16, i - 160) : trit(block + 48, 4, i - 240)) - 1;
  });
}

// Blocks whose groups each have a small integer factor for the scale.

/// For each group a nibble for the scale and one for the offset, pairs of bits, scale, offset.
void q2_k(Bytes block, float* out) {
  const float scale = half_at(block + 80);
  const float offset = -half_at(block + 82);
  for (int group = 0; group < 16; ++group) {
    scale_group<16>(out, group, times(scale, block[group] & 15), times(offset, block[group] >> 4),
                    [=](int i) { return field<2, 32>(block + 16, i); });
  }
}

/// High bits, low pairs of bits, the factors' low nibbles and high pairs, scale.
void q3_k(Bytes block, float* out) {
  const float scale = half_at(block + 108);
  for (int group = 0; group < 16; ++group) {
    const int factor = field<2, 4>(block + 104, group) << 4 | field<4, 8>(block + 96, group);
    scale_group<16>(out, group, times(scale, factor - 32), [=](int i) {
      return (field<1, 32>(block, i) << 2 | field<2, 32>(block + 32, i)) - 4;
    });
  }
}

/// Scale, offset, and twelve bytes with a six-bit factor for each of those in each group.
template <typename Code>
void scale_eight_groups(Bytes block, float* out, Code code) {
  const float scale = half_at(block);
  const float offset = -half_at(block + 2);

  // The first four groups' factors have a byte each. The last four take the two bits that those
  // leave, above a nibble.
  const auto factor = [factors = block + 4](int group, int which) {
    const int byte = factors[4 * which + group % 4];
    return group < 4 ? byte & 63 : byte >> 6 << 4 | field<4, 4>(factors + 8, 4 * which + group % 4);
  };
  for (int group = 0; group < 8; ++group)
    scale_group<32>(out, group, times(scale, factor(group, 0)), times(offset, factor(group, 1)),
                    code);
}

/// Scales, nibbles.
void q4_k(Bytes block, float* out) {
  scale_eight_groups(block, out, [=](int i) { return field<4, 32>(block + 16, i); });
}

/// Scales, fifth bits, nibbles.
void q5_k(Bytes block, float* out) {
  scale_eight_groups(block, out, [=](int i) {
    return field<1, 32>(block + 16, i) << 4 | field<4, 32>(block + 48, i);
  });
}

/// Low nibbles, high pairs of bits, a byte for each factor, scale.
void q6_k(Bytes block, float* out) {
  const float scale = half_at(block + 208);
  for (int group = 0; group < 16; ++group) {
    scale_group<16>(out, group, times(scale, signed_byte(block + 192, group)), [=](int i) {
      return (field<2, 32>(block + 128, i) << 4 | field<4, 64>(block, i)) - 32;
    });
  }
}

// Blocks whose nibbles stand for unevenly spaced levels.

constexpr std::int8_t kIq4Levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};

/// Twice the values of a float4e2m1, so the scales that go with them are halved.
constexpr std::int8_t kFloat4Levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// Scale, nibbles.
void iq4_nl(Bytes block, float* out) {
  scale_group<32>(out, 0, half_at(block),
                  [=](int i) { return kIq4Levels[field<4, 16>(block + 2, i)]; });
}

/// Scale, the factors' high pairs of bits and low nibbles, nibbles.
void iq4_xs(Bytes block, float* out) {
  const float scale = half_at(block);
  for (int group = 0; group < 8; ++group) {
    const int factor = field<2, 1>(block + 2, group) << 4 | field<4, 1>(block + 4, group);
    scale_group<32>(out, group, times(scale, factor - 32),
                    [=](int i) { return kIq4Levels[field<4, 16>(block + 8, i)]; });
  }
}

/// A power of two with a bias of 127, nibbles.
void mxfp4(Bytes block, float* out) {
  scale_group<32>(out, 0, std::ldexp(0.5F, block[0] - 127),
                  [=](int i) { return kFloat4Levels[field<4, 16>(block + 1, i)]; });
}

/// For each group a float8e4m3fn scale, which has no sign and is zero for NaN, then nibbles.
void nvfp4(Bytes block, float* out) {
  for (int group = 0; group < 4; ++group) {
    const std::uint8_t code = block[group];
    float scale = 0;
    const auto magnitude = static_cast<std::uint8_t>(code & 0x7f);
    decode_minifloats(ElementType::Float8E4M3FN, &magnitude, &scale, 1);

    // With the unused bit set, NaN's code is read as the number that it would otherwise be.
    if (magnitude == 0x7f) scale = code == magnitude ? 0 : 480;
    scale_group<16>(out, group, scale / 2,
                    [=](int i) { return kFloat4Levels[field<4, 8>(block + 4, i)]; });
  }
}

constexpr BlockFormat kFormats[] = {
    {"gguf:iq4_nl", 32, 18, iq4_nl}, {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:mxfp4", 32, 17, mxfp4},   {"gguf:nvfp4", 64, 36, nvfp4},
    {"gguf:q1_0", 128, 18, q1_0},    {"gguf:q2_0", 64, 18, q2_0},
    {"gguf:q2_k", 256, 84, q2_k},    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_0", 32, 18, q4_0},     {"gguf:q4_1", 32, 20, q4_1},
    {"gguf:q4_k", 256, 144, q4_k},   {"gguf:q5_0", 32, 22, q5_0},
    {"gguf:q5_1", 32, 24, q5_1},     {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},   {"gguf:q8_0", 32, 34, q8_0},
    {"gguf:q8_1", 32, 36, q8_1},     {"gguf:q8_k", 256, 292, q8_k},
    {"gguf:tq1_0", 256, 54, tq1_0},  {"gguf:tq2_0", 256, 66, tq2_0},
};

}  // namespace

void BlockFormat::decode(const std::uint8_t* blocks, Index count, ElementType type, void* out,
                         Crew& crew) const {
  constexpr Index kGrain = 16384;
  crew.for_ranges(count, kGrain / elements, [&](Index first, Index last, int /*seat*/) {
    float values[kLongestBlock];
    for (Index i = first; i < last; ++i) {
      decode_block(blocks + i * bytes, values);
      convert(ElementType::Float32, values, type, element_at(out, type, i * elements), elements);
    }
  });
}

const BlockFormat* find_block_format(std::string_view name) {
  const auto* const found = std::ranges::find(kFormats, name, &BlockFormat::name);
  return found != std::end(kFormats) ? found : nullptr;
}

}  // namespace redshank::compute
