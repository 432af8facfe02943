#include <algorithm>
#include <cmath>

#include "cases.h"
#include "kernels/integer.h"

namespace redshank::kernels {
namespace {

constexpr Index kDepth = 384;
constexpr Index kChannels = 128;

template <typename T>
T* random_integers(Operands& operands, Index count, double deviation = 40) {
  std::minstd_rand random;
  std::normal_distribution<double> normal(0, deviation);
  return operands.table<T>(
      count, [&](Index) { return std::clamp(std::lround(normal(random)), -127L, 127L); });
}

IntegerEpilogue to_codes(Operands& operands, Index rows, Index columns) {
  return {.result = IntegerResult::Codes,
          .out = {operands.floats(rows * columns), columns},
          .offsets = random_integers<int32_t>(operands, 2 * columns),
          .scales = operands.floats(2 * columns),
          .high = 255};
}

const uint8_t* const* pixels(Operands& operands, Index count, Index distinct) {
  const auto* const image = random_integers<uint8_t>(operands, distinct * kChannels);
  return operands.table<const uint8_t*>(count,
                                        [=](Index i) { return image + i % distinct * kChannels; });
}

IntegerPlan plan(const Table& table, Operands& operands, const int8_t* weights,
                 IntegerPanel* panel) {
  const Index width = table.integer->panel_width;
  const IntegerPlan planned{{weights, kDepth / kStepDepth},
                            width,
                            panel,
                            random_integers<int32_t>(operands, width),
                            random_integers<int32_t>(operands, width)};
  table.integer->integer_plan(planned);
  return planned;
}

IntegerPanel* panels(Operands& operands, Index count) {
  return operands.table<IntegerPanel>(count, [](Index) { return IntegerPanel{}; });
}

IntegerPlan one_plan(const Table& table, Operands& operands) {
  return plan(table, operands,
              random_integers<int8_t>(operands, kDepth * table.integer->panel_width),
              panels(operands, 1));
}

Cases<IntegerPlan> integer_plan_cases(const Table& table) {
  return {{"384", kDepth * table.integer->panel_width,
           [&](Operands& operands) { return one_plan(table, operands); }}};
}

Cases<IntegerPack> integer_pack_cases(const Table& table) {
  return {{"384", kDepth * table.integer->panel_width, [&](Operands& operands) {
             const IntegerPlan planned = one_plan(table, operands);
             return IntegerPack{planned.steps, planned.panel, operands.floats(planned.panel->size)};
           }}};
}

/// The spread of the weights decides the kinds of step. Normal weights have a deviation near 25
/// with one scale for the tensor, and near 40 with one for each column.
Cases<IntegerGemm> integer_gemm_cases(const Table& table) {
  Cases<IntegerGemm> cases;
  for (const std::pair<Index, double>& one :
       {std::pair<Index, double>{1, 25}, {120, 10}, {120, 25}, {120, 40}, {120, 80}}) {
    const Index rows = one.first;
    const double deviation = one.second;
    constexpr Index kColumns = 384;
    cases.push_back({text("{}x384x384/deviation {}", rows, static_cast<Index>(deviation)),
                     2 * rows * kDepth * kColumns, [=, &table](Operands& operands) {
                       const Index width = table.integer->panel_width;
                       const auto* const weights =
                           random_integers<int8_t>(operands, kDepth * kColumns, deviation);
                       IntegerPanel* const all = panels(operands, kColumns / width);
                       float* const packed = operands.floats(kDepth * kColumns);
                       for (Index i = 0, start = 0; i < kColumns / width; start += all[i++].size) {
                         all[i].start = start;
                         const IntegerPlan planned =
                             plan(table, operands, weights + i * width * kDepth, all + i);
                         table.integer->integer_pack({planned.steps, all + i, packed});
                       }
                       return IntegerGemm{
                           .rows = rows,
                           .columns = kColumns,
                           .a = {random_integers<uint8_t>(operands, rows * kDepth), kDepth},
                           .panels = all,
                           .packed = packed,
                           .epilogue = to_codes(operands, rows, kColumns)};
                     }});
  }
  return cases;
}

Cases<IntegerRowSums> integer_row_sums_cases(const Table& /*table*/) {
  return {{"64x384", 64 * kDepth, [](Operands& operands) {
             return IntegerRowSums{{random_integers<uint8_t>(operands, 64 * kDepth), kDepth},
                                   64,
                                   kDepth,
                                   random_integers<int32_t>(operands, 64)};
           }}};
}

Cases<IntegerGather> integer_gather_cases(const Table& /*table*/) {
  return {{"3x3x3 by 2", Index{112} * 27, [](Operands& operands) {
             const auto* const line = random_integers<uint8_t>(operands, Index{224} * 3);
             return IntegerGather{
                 .input_rows = operands.table<const uint8_t*>(3, [=](Index) { return line; }),
                 .input_width = 224,
                 .pixel_stride = 3,
                 .channels = 3,
                 .height = 3,
                 .width = 3,
                 .stride = 2,
                 .padding = 1,
                 .out = {random_integers<uint8_t>(operands, Index{112} * 28), 28},
                 .output_width = 112};
           }}};
}

Cases<IntegerDepthwise> integer_depthwise_cases(const Table& /*table*/) {
  constexpr Index kRows = 56;
  return {{"3x3", kRows * 2 * 9 * kChannels, [](Operands& operands) {
             return IntegerDepthwise{
                 .pixels = pixels(operands, 9 * kRows, 3 * kRows),
                 .rows = kRows,
                 .taps = 9,
                 .channels = kChannels,
                 .weights = {random_integers<int16_t>(operands, 10 * kChannels), 2 * kChannels},
                 .epilogue = to_codes(operands, kRows, kChannels)};
           }}};
}

Rows<int16_t> planes(Operands& operands, Index count) {
  return {random_integers<int16_t>(operands, kIntegerWinogradPlanes * count), count};
}

Cases<IntegerWinogradWeights> integer_winograd_weights_cases(const Table& /*table*/) {
  return {{"128", 9 * kChannels, [](Operands& operands) {
             return IntegerWinogradWeights{{planes(operands, kChannels).data, kChannels},
                                           planes(operands, kChannels),
                                           kChannels};
           }}};
}

Cases<IntegerWinogradInput> integer_winograd_input_cases(const Table& /*table*/) {
  return {{"128", kIntegerWinogradPlanes * kChannels, [](Operands& operands) {
             return IntegerWinogradInput{
                 .pixels = pixels(operands, kIntegerWinogradPlanes, kIntegerWinogradPlanes),
                 .planes = planes(operands, kChannels),
                 .channels = kChannels};
           }}};
}

Cases<IntegerWinogradProducts> integer_winograd_products_cases(const Table& table) {
  constexpr Index kTiles = 16;
  const Index width = table.integer->panel_width;
  return {
      {"16x128", 2 * kIntegerWinogradPlanes * kTiles * kChannels * width, [=](Operands& operands) {
         return IntegerWinogradProducts{
             {planes(operands, kTiles * kChannels).data, kTiles * kChannels},
             planes(operands, kChannels * width).data,
             kTiles,
             kChannels,
             random_integers<int32_t>(operands, kTiles * kIntegerWinogradPlanes * width)};
       }}};
}

Cases<IntegerWinogradOutput> integer_winograd_output_cases(const Table& table) {
  const Index width = table.integer->panel_width;
  return {{"4x4", 16 * width, [=](Operands& operands) {
             return IntegerWinogradOutput{
                 .products = random_integers<int32_t>(operands, kIntegerWinogradPlanes * width),
                 .image_width = 4,
                 .height = 4,
                 .width = 4,
                 .columns = width,
                 .epilogue = to_codes(operands, 16, width)};
           }}};
}

}  // namespace

void add_integer_kernels(const Table& table) {
  const IntegerTable& family = *table.integer;
  REDSHANK_INTEGER_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
