#include "cases.h"
#include "kernels/quantize.h"

namespace redshank::kernels {
namespace {

constexpr Index kCount = 4096;
constexpr ByteCoding kCoding{0.01F, 100};

uint8_t* bytes(Operands& make, Index count) {
  return make.table<uint8_t>(count, [](Index i) { return i * 89; });
}

Cases<QuantizeBytes> quantize_bytes_cases(const Table& /*table*/) {
  return {{"per_tensor", kCount, [](Operands& make) {
             return QuantizeBytes{make.floats(kCount), bytes(make, kCount), kCount, kCoding};
           }}};
}

Cases<DequantizeBytes> dequantize_bytes_cases(const Table& /*table*/) {
  return {{"per_tensor", kCount, [](Operands& make) {
             return DequantizeBytes{bytes(make, kCount), make.floats(kCount), kCount, kCoding};
           }}};
}

Cases<FindRange> find_range_cases(const Table& /*table*/) {
  return {{"in_cache", kCount, [](Operands& make) {
             return FindRange{make.floats(kCount), kCount, make.floats(1), make.floats(1)};
           }}};
}

Cases<ZipCodes> zip_codes_cases(const Table& /*table*/) {
  return {{"add", kCount, [](Operands& make) {
             return ZipCodes{.a = bytes(make, kCount),
                             .b = bytes(make, kCount),
                             .out = bytes(make, kCount),
                             .count = kCount,
                             .a_coding = kCoding,
                             .b_coding = kCoding,
                             .out_coding = kCoding,
                             .most = 255};
           }}};
}

Cases<LookUpCodes> look_up_codes_cases(const Table& /*table*/) {
  return {{"in_cache", kCount, [](Operands& make) {
             return LookUpCodes{bytes(make, 256), bytes(make, kCount), bytes(make, kCount), kCount};
           }}};
}

Cases<PoolCodes> square(const char* name, Index side, Index channels) {
  return {{name, side * side * channels, [=](Operands& make) {
             return PoolCodes{.in = bytes(make, side * side * channels),
                              .extents = {1, side, side},
                              .steps = {0, side * channels, channels},
                              .out = bytes(make, channels),
                              .channels = channels};
           }}};
}

Cases<PoolCodes> max_codes_cases(const Table& /*table*/) { return square("3x3x64", 3, 64); }
Cases<PoolCodes> average_codes_cases(const Table& /*table*/) { return square("7x7x512", 7, 512); }

Cases<TransposeBytes> transpose_bytes_cases(const Table& /*table*/) {
  return {{"64x64", kCount, [](Operands& make) {
             return TransposeBytes{{bytes(make, kCount), 64}, {bytes(make, kCount), 64}, 64, 64};
           }}};
}

}  // namespace

void add_quantize_kernels(const Table& table) {
  const QuantizeTable& family = *table.quantize;
  REDSHANK_QUANTIZE_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
