#include "cases.h"
#include "kernels/image.h"

namespace redshank::kernels {
namespace {

// A row of RGB at 1080p.
constexpr Index kPixels = 1920;
constexpr Index kRow = 3 * kPixels;

template <typename T = uint8_t>
T* row(Operands& make, Index rows = 1) {
  return make.table<T>(rows * kRow, [](Index i) { return i * 89 % 251; });
}

const void* const* runs(Operands& make, Index taps) {
  return make.table<const void*>(taps, [&](Index) { return row(make); });
}

Cases<ConvertPixels> convert_pixels_cases(const Table& /*table*/) {
  return {{"to_bytes", kRow, [](Operands& make) {
             return ConvertPixels{make.floats(kRow), Depth::Float32, row(make), Depth::UInt8, kRow};
           }}};
}

Cases<PairPixels> pair_pixels_cases(const Table& /*table*/) {
  return {{"add_bytes", kRow, [](Operands& make) {
             return PairPixels{PairKind::Add, Depth::UInt8, row(make), row(make), row(make), kRow};
           }}};
}

Cases<ThresholdPixels> threshold_pixels_cases(const Table& /*table*/) {
  return {{"bytes", kRow, [](Operands& make) {
             return ThresholdPixels{Depth::UInt8, row(make), row(make), kRow, 100, {true}};
           }}};
}

Cases<BoundPixels> bound_pixels_cases(const Table& /*table*/) {
  return {{"rgb", kPixels,
           [](Operands& make) { return BoundPixels{row(make), 3, row(make), kPixels}; }}};
}

Cases<ReorderPixels> reorder_pixels_cases(const Table& /*table*/) {
  return {{"to_bgr", kPixels, [](Operands& make) {
             return ReorderPixels{row(make), 3, row(make), 3, kPixels, {2, 1, 0}};
           }}};
}

Cases<HalvePixels> halve_pixels_cases(const Table& /*table*/) {
  return {{"rgb", kPixels,
           [](Operands& make) { return HalvePixels{row(make, 2), 3, row(make), kPixels}; }}};
}

Cases<MergePlanes> merge_planes_cases(const Table& /*table*/) {
  return {{"rgb", kPixels, [](Operands& make) {
             return MergePlanes{{row(make), row(make), row(make)}, 3, row(make), kPixels};
           }}};
}

Cases<ProjectPixels> project_pixels_cases(const Table& /*table*/) {
  return {{"to_gray", kPixels, [](Operands& make) {
             return ProjectPixels{row(make), 3, row(make), kPixels, {1, 2, 1}, 2, 2};
           }}};
}

Cases<DecodeYuv> decode_yuv_cases(const Table& /*table*/) {
  return {{"nv12", kPixels, [](Operands& make) {
             return DecodeYuv{
                 DecodeYuv::Layout::Paired, row(make), row(make), nullptr, row(make), 3, kPixels};
           }}};
}

Cases<WeighRuns> weigh_runs_cases(const Table& /*table*/) {
  return {{"5_taps", kRow, [](Operands& make) {
             return WeighRuns{runs(make, 5), make.floats(5), 5,   Depth::UInt8,
                              row(make),     Depth::UInt8,   kRow};
           }}};
}

Cases<WeighShorts> weigh_shorts_cases(const Table& /*table*/) {
  return {{"5_taps", kRow, [](Operands& make) {
             return WeighShorts{runs(make, 5),      row<int16_t>(make), 5,   Depth::UInt8,
                                row<int16_t>(make), Depth::Int16,       kRow};
           }}};
}

Cases<RankRuns> rank_runs_cases(const Table& /*table*/) {
  return {{"median_of_25", kRow, [](Operands& make) {
             return RankRuns{runs(make, 25), 25, 12, Depth::UInt8, row(make), kRow};
           }}};
}

Cases<KeepPeaks> keep_peaks_cases(const Table& /*table*/) {
  return {{"bytes", kRow, [](Operands& make) {
             return KeepPeaks{runs(make, 9), true, Depth::UInt8, row(make), kRow};
           }}};
}

Cases<ResampleRow> resample_row_cases(const Table& /*table*/) {
  return {{"linear_rgb", 1280, [](Operands& make) {
             return ResampleRow{make.floats(kRow),
                                3,
                                make.table<int32_t>(1280, [](Index x) { return x * 7 / 5 * 3; }),
                                make.floats(kRow),
                                0,
                                2,
                                make.floats(kRow),
                                1280};
           }}};
}

Cases<TraceLine> trace_line_cases(const Table& /*table*/) {
  return {{"perspective", kPixels, [](Operands& make) {
             return TraceLine{{1, 2, 3}, {1, 2, 3}, make.floats(kRow), make.floats(kRow), kPixels};
           }}};
}

Cases<SamplePixels> sample_pixels_cases(const Table& /*table*/) {
  return {{"linear_rgb", kPixels, [](Operands& make) {
             return SamplePixels{
                 {row(make, 2), kRow},
                 kPixels,
                 2,
                 3,
                 Depth::UInt8,
                 2,
                 Outside::Constant,
                 {},
                 make.table<float>(kPixels, [](Index x) { return static_cast<float>(x) * 0.9F; }),
                 make.floats(kRow),
                 row(make),
                 kPixels};
           }}};
}

Cases<SumMoments> sum_moments_cases(const Table& /*table*/) {
  return {{"bytes", kRow, [](Operands& make) {
             return SumMoments{row(make), Depth::UInt8,      3,
                               kRow,      row<double>(make), row<double>(make)};
           }}};
}

Cases<FindExtremes> find_extremes_cases(const Table& /*table*/) {
  return {{"bytes", kRow, [](Operands& make) {
             return FindExtremes{row(make), Depth::UInt8, kRow, make.floats(1), make.floats(1)};
           }}};
}

Cases<IntegrateRow> integrate_row_cases(const Table& /*table*/) {
  return {{"gray", kPixels, [](Operands& make) {
             return IntegrateRow{row(make), 1, row<uint32_t>(make), row<uint32_t>(make), kPixels};
           }}};
}

Cases<MeasureEdges> measure_edges_cases(const Table& /*table*/) {
  return {{"sums", kPixels, [](Operands& make) {
             return MeasureEdges{row<int16_t>(make), row<int16_t>(make), false, row<int32_t>(make),
                                 kPixels};
           }}};
}

Cases<ThinEdges> thin_edges_cases(const Table& /*table*/) {
  return {{"all_edges", kPixels, [](Operands& make) {
             return ThinEdges{
                 row<int16_t>(make),
                 row<int16_t>(make),
                 {row<int32_t>(make) + 1, row<int32_t>(make) + 1, row<int32_t>(make) + 1},
                 0,
                 100,
                 row(make),
                 kPixels};
           }}};
}

Cases<ScoreCorners> score_corners_cases(const Table& /*table*/) {
  return {{"row", kPixels, [](Operands& make) {
             return ScoreCorners{{row(make, 7) + 3 * kRow + 3, kRow}, 20, row(make), kPixels};
           }}};
}

Cases<RespondToCorners> respond_to_corners_cases(const Table& /*table*/) {
  return {{"harris", kPixels, [](Operands& make) {
             return RespondToCorners{make.floats(kRow),
                                     make.floats(kRow),
                                     make.floats(kRow),
                                     true,
                                     0.04F,
                                     make.floats(kRow),
                                     kPixels};
           }}};
}

Cases<BinGradients> bin_gradients_cases(const Table& /*table*/) {
  return {{"9_bins", kPixels, [](Operands& make) {
             return BinGradients{
                 {make.floats(kRow) + 1, make.floats(kRow) + 1, make.floats(kRow) + 1},
                 1,
                 0,
                 9,
                 false,
                 make.out(9, kPixels),
                 kPixels};
           }}};
}

}  // namespace

void add_image_kernels(const Table& table) {
  const ImageTable& family = *table.image;
  REDSHANK_IMAGE_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
