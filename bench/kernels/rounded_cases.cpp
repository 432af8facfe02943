#include "cases.h"
#include "kernels/rounded.h"

namespace redshank::kernels {
namespace {

Cases<Pack> rounded_pack_cases(const Table& table) {
  constexpr Index kSide = 256;
  return {{"row-major", kSide * kSide, [width = table.panel_width](Operands& make) {
             return Pack{.source = make.floats(kSide * kSide),
                         .depth = kSide,
                         .columns = kSide,
                         .depth_stride = kSide,
                         .column_stride = 1,
                         .panels = make.floats(kSide * kSide),
                         .panel_stride = kSide * width};
           }}};
}

Cases<Gemm> rounded_gemm_cases(const Table& table) {
  const auto product = [width = table.panel_width](Index rows, Index columns, Index depth) {
    return Case<Gemm>{text("{}x{}x{}", rows, columns, depth), 2 * rows * columns * depth,
                      [=](Operands& make) {
                        return Gemm{.rows = rows,
                                    .columns = columns,
                                    .depth = depth,
                                    .a = make.in(rows, depth),
                                    .b = make.floats(depth * columns / 2),
                                    .panel_stride = depth * width,
                                    .c = make.out(rows, columns)};
                      }};
  };
  return {product(96, 256, 256), product(128, 768, 768), product(1, 3072, 768)};
}

}  // namespace

void add_rounded_kernels(const Table& table) {
  if (table.rounded == nullptr) return;
  const RoundedTable& family = *table.rounded;
  REDSHANK_ROUNDED_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
