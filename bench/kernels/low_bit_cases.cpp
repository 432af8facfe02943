#include "cases.h"
#include "kernels/low_bit.h"

namespace redshank::kernels {
namespace {

constexpr Index kDepth = 576;
constexpr Index kGroups = kDepth / kLargestGroup;

/// Blocks of 32 with float32 scales. Any bytes are valid codes.
LowBitPanels weights(const Table& table, Operands& operands, Index bits, Index columns) {
  const Index scale_bytes = table.panel_width * 4;
  const Index block_bytes = scale_bytes + table.panel_width * kLargestGroup * bits / 8;
  const Index bytes = columns / table.panel_width * kGroups * block_bytes;
  return {.data = reinterpret_cast<const uint8_t*>(operands.floats(bytes / 4)),
          .depth = kDepth,
          .bits = bits,
          .zero_point_offset = scale_bytes,
          .code_offset = scale_bytes,
          .block_stride = block_bytes,
          .panel_stride = kGroups * block_bytes};
}

template <typename T>
Grouping<T> grouping(Operands& operands, Index rows, Index bits) {
  auto* const groups = operands.table<Group<T>>(rows * kGroups, [](Index) { return Group<T>{}; });
  return {operands.in(rows, kDepth), rows, {.depth = kDepth, .bits = bits}, {groups, kGroups}};
}

template <typename T>
Cases<Grouping<T>> grouping_cases() {
  return {{"16x576", 16 * kDepth, [](Operands& operands) { return grouping<T>(operands, 16, 4); }}};
}

template <typename T>
Cases<LowBitProduct<T>> product_cases(const Table& table, void (*group)(const Grouping<T>&),
                                      std::initializer_list<Index> row_counts) {
  constexpr Index kColumns = 384;
  Cases<LowBitProduct<T>> cases;
  for (const Index bits : {4, 8}) {
    for (const Index rows : row_counts) {
      cases.push_back({text("{}bit/{}x576x384", bits, rows), 2 * rows * kDepth * kColumns,
                       [=, &table](Operands& operands) {
                         const Grouping<T> a = grouping<T>(operands, rows, bits);
                         group(a);
                         return LowBitProduct<T>{.rows = rows,
                                                 .columns = kColumns,
                                                 .a = {a.out.data, a.out.stride},
                                                 .b = weights(table, operands, bits, kColumns),
                                                 .c = operands.out(rows, kColumns)};
                       }});
    }
  }
  return cases;
}

auto group_floats_cases(const Table& /*table*/) { return grouping_cases<float>(); }
auto group_bytes_cases(const Table& /*table*/) { return grouping_cases<int8_t>(); }

auto low_bit_by_floats_cases(const Table& table) {
  return product_cases(table, table.low_bit->group_floats, {1, 4});
}

auto low_bit_by_bytes_cases(const Table& table) {
  return product_cases(table, table.low_bit->group_bytes, {1, 128});
}

Cases<ExpandPanel> expand_panel_cases(const Table& table) {
  return {{"4bit/576", kDepth * table.panel_width, [&table](Operands& operands) {
             return ExpandPanel{.b = weights(table, operands, 4, table.panel_width),
                                .count = kDepth,
                                .out = operands.floats(kDepth * table.panel_width)};
           }}};
}

}  // namespace

void add_low_bit_kernels(const Table& table) {
  const LowBitTable& family = *table.low_bit;
  REDSHANK_LOW_BIT_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
