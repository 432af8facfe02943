// Times every kernel on every table that this processor can run, on one thread and mostly in cache.
//
//   redshank_kernel_bench --benchmark_filter='gemm/avx2'
//
// A kernel that joins a list does not compile here until it has a NAME_cases function.

#include "cases.h"

namespace redshank::kernels {
namespace {

// The matrix that kernels work on where its shape matters little.
constexpr Index kRows = 16;
constexpr Index kColumns = 384;
constexpr Index kElements = kRows * kColumns;

Cases<Gemm> gemm_cases(const Table& table) {
  const auto product = [&](Index rows, Index columns, Index depth, WeightType type,
                           const char* suffix) {
    return Case<Gemm>{text("{}x{}x{}{}", rows, columns, depth, suffix), 2 * rows * columns * depth,
                      [=, width = table.panel_width](Operands& make) {
                        return Gemm{.rows = rows,
                                    .columns = columns,
                                    .depth = depth,
                                    .a = make.in(rows, depth),
                                    .b = make.floats(depth * round_up(columns, width)),
                                    .panel_stride = depth * width,
                                    .b_type = type,
                                    .c = make.out(rows, columns)};
                      }};
  };
  using enum WeightType;
  return {product(96, 256, 256, Float32, ""),          product(128, 256, 768, Float32, ""),
          product(196, 96, 24, Float32, ""),           product(16, 1536, 384, Float32, ""),
          product(1, 3072, 768, Float32, ""),          product(1, 3072, 768, Float16, "/float16"),
          product(1, 3072, 768, BFloat16, "/bfloat16")};
}

Cases<Pack> pack_cases(const Table& table) {
  constexpr Index kSide = 256;
  const auto from = [width = table.panel_width](Index depth_stride, Index column_stride) {
    return [=](Operands& make) {
      return Pack{make.floats(kSide * kSide),
                  WeightType::Float32,
                  kSide,
                  kSide,
                  depth_stride,
                  column_stride,
                  make.floats(kSide * kSide),
                  kSide * width};
    };
  };
  return {{"row-major", kSide * kSide, from(kSide, 1)},
          {"column-major", kSide * kSide, from(1, kSide)}};
}

Cases<MatrixVector> dot_rows_cases(const Table& /*table*/) {
  return {{"256x64", 2 * 256 * 64, [](Operands& make) {
             return MatrixVector{make.in(256, 64), 256, 64, make.floats(256), make.floats(256)};
           }}};
}

Cases<MatrixVector> combine_rows_cases(const Table& table) { return dot_rows_cases(table); }

Cases<Depthwise> depthwise_cases(const Table& /*table*/) {
  constexpr Index kWidth = 28;
  constexpr Index kChannels = 96;
  const auto filter = [](Index side, Index stride) {
    return Case<Depthwise>{text("{0}x{0}/stride_{1}", side, stride),
                           2 * side * side * kWidth * kChannels, [=](Operands& make) {
                             return Depthwise{
                                 .input_rows = make.arrays(side, kWidth * stride * kChannels),
                                 .input_width = kWidth * stride,
                                 .pixel_stride = kChannels,
                                 .weights = make.in(side * side, kChannels),
                                 .height = side,
                                 .width = side,
                                 .stride = stride,
                                 .padding = side / 2,
                                 .out = make.out(kWidth, kChannels),
                                 .output_width = kWidth,
                                 .channels = kChannels};
                           }};
  };
  return {filter(3, 1), filter(3, 2), filter(5, 1), filter(7, 1)};
}

constexpr Index kWinogradChannels = 144;

/// A case for each size of tile, from arguments(operands, tile, planes).
template <typename Arguments>
Cases<Arguments> for_each_tile(Arguments (*arguments)(Operands&, Index, Index)) {
  Cases<Arguments> cases;
  for (const Index tile : {2, 4}) {
    const Index planes = (tile + 2) * (tile + 2);
    cases.push_back({text("F({},3)", tile), planes * kWinogradChannels,
                     [=](Operands& make) { return arguments(make, tile, planes); }});
  }
  return cases;
}

Cases<WinogradWeights> winograd_weights_cases(const Table& /*table*/) {
  return for_each_tile(+[](Operands& make, Index tile, Index planes) {
    return WinogradWeights{tile, make.in(9, kWinogradChannels), make.out(planes, kWinogradChannels),
                           kWinogradChannels};
  });
}

Cases<WinogradInput> winograd_input_cases(const Table& /*table*/) {
  return for_each_tile(+[](Operands& make, Index tile, Index planes) {
    return WinogradInput{tile, make.arrays(planes, kWinogradChannels),
                         make.out(planes, kWinogradChannels), kWinogradChannels};
  });
}

Cases<WinogradOutput> winograd_output_cases(const Table& /*table*/) {
  return for_each_tile(+[](Operands& make, Index tile, Index planes) {
    return WinogradOutput{tile,
                          make.in(planes, kWinogradChannels),
                          make.out(tile * tile, kWinogradChannels),
                          tile,
                          tile,
                          tile,
                          kWinogradChannels};
  });
}

Cases<ReduceBox> reduce_box_cases(const Table& /*table*/) {
  const auto square = [](const char* name, Reduction reduction, Index side, Index channels) {
    return Case<ReduceBox>{name, side * side * channels, [=](Operands& make) {
                             return ReduceBox{reduction,
                                              make.floats(side * side * channels),
                                              {1, side, side},
                                              {0, side * channels, channels},
                                              make.floats(channels),
                                              channels};
                           }};
  };
  return {square("max/3x3x64", Reduction::Max, 3, 64),
          square("sum/7x7x512", Reduction::Sum, 7, 512)};
}

Cases<ReduceRows> reduce_rows_cases(const Table& /*table*/) {
  const auto of = [](Reduction reduction) {
    return [=](Operands& make) {
      return ReduceRows{reduction, make.in(kRows, kColumns), kRows, kColumns, make.floats(kRows)};
    };
  };
  return {{"sum", kElements, of(Reduction::Sum)}, {"max", kElements, of(Reduction::Max)}};
}

Cases<Map> map_cases(const Table& /*table*/) {
  const auto of = [](const char* name, UnaryKind kind) {
    return Case<Map>{
        name, kElements, [=](Operands& make) {
          return Map{
              {kind, 1, 6}, make.in(kRows, kColumns), make.out(kRows, kColumns), kRows, kColumns};
        }};
  };
  using enum UnaryKind;
  return {of("clamp", Clamp),
          of("erf", Erf),
          of("exp", Exp),
          of("gelu", Gelu),
          of("gelu_tanh", GeluTanh),
          of("hard_swish", HardSwish),
          of("log", Log),
          of("mish", Mish),
          of("sigmoid", Sigmoid),
          of("swish", Swish),
          of("tanh", Tanh)};
}

Cases<Zip> zip_cases(const Table& /*table*/) {
  const auto of = [](BinaryKind kind, bool uniform) {
    return [=](Operands& make) {
      return Zip{kind,
                 {make.floats(kElements), kColumns},
                 {make.floats(kElements), kColumns, uniform},
                 make.out(kRows, kColumns),
                 kRows,
                 kColumns};
    };
  };
  return {{"add", kElements, of(BinaryKind::Add, false)},
          {"divide_by_uniform", kElements, of(BinaryKind::Divide, true)}};
}

Cases<Normalize> normalize_cases(const Table& /*table*/) {
  const auto of = [](bool centre) {
    return [=](Operands& make) {
      return Normalize{make.in(kRows, kColumns),
                       make.out(kRows, kColumns),
                       kRows,
                       kColumns,
                       make.floats(kColumns),
                       centre ? make.floats(kColumns) : nullptr,
                       1e-5F,
                       centre};
    };
  };
  return {{"layer", kElements, of(true)}, {"RMS", kElements, of(false)}};
}

Cases<Softmax> softmax_cases(const Table& /*table*/) {
  const auto of = [](Index columns) {
    const Index rows = kElements / columns;
    return [=](Operands& make) {
      return Softmax{make.in(rows, columns), make.out(rows, columns), rows, columns};
    };
  };
  return {{"short_rows", kElements, of(16)}, {"long_rows", kElements, of(kColumns)}};
}

Cases<SoftmaxBlock> softmax_block_cases(const Table& /*table*/) {
  return {{"48x128", 48 * 128, [](Operands& make) {
             return SoftmaxBlock{
                 make.out(48, 128), 48, 128, 0.125F, {}, make.floats(48), make.floats(48),
                 make.floats(48)};
           }}};
}

Cases<Transpose> transpose_cases(const Table& /*table*/) {
  const auto of = [](Index m) {
    const Index n = kElements / m;
    return [=](Operands& make) { return Transpose{make.in(m, n), make.out(n, m), m, n}; };
  };
  return {{"3_rows", kElements, of(3)}, {"64_rows", kElements, of(64)}};
}

Cases<Stream> stream_cases(const Table& /*table*/) {
  return {{"copy", kElements, [](Operands& make) {
             return Stream{make.floats(kElements), make.floats(kElements), kElements};
           }}};
}

Cases<Widen> widen_cases(const Table& /*table*/) {
  const auto of = [](WeightType type) {
    return [=](Operands& make) {
      return Widen{make.floats(kElements), type, make.floats(kElements), kElements};
    };
  };
  return {{"float16", kElements, of(WeightType::Float16)},
          {"bfloat16", kElements, of(WeightType::BFloat16)}};
}

/// Linear interpolation of `count` outputs, with `halves` half inputs from one to the next.
Blend<float> interpolation(Operands& make, Index count, Index breadth, Index halves) {
  const auto position = [=](Index i) { return i % count * halves / 2 + i / count; };
  return {.positions = {make.table<int32_t>(2 * count, position), count},
          .weights = make.in(2, count),
          .taps = 2,
          .count = count,
          .breadth = breadth,
          .extent = position(2 * count - 1) + 1};
}

Cases<Blend<float>> blend_rows_cases(const Table& /*table*/) {
  return {{"enlarge", kElements, [](Operands& make) {
             Blend<float> args = interpolation(make, kRows, kColumns, 1);
             args.in = make.in(args.extent, kColumns);
             args.out = make.out(kRows, kColumns);
             return args;
           }}};
}

Cases<Blend<float>> blend_columns_cases(const Table& /*table*/) {
  const auto of = [](Index halves) {
    return [=](Operands& make) {
      Blend<float> args = interpolation(make, kColumns, kRows, halves);
      args.in = make.in(kRows, args.extent);
      args.out = make.out(kRows, kColumns);
      return args;
    };
  };
  return {
      {"enlarge", kElements, of(1)}, {"halve", kElements, of(4)}, {"quarter", kElements, of(8)}};
}

template <typename T>
Cases<Product<T>> product_cases() {
  static constexpr Index kSide = 96;
  const auto of = [](Index rows) {
    return Case<Product<T>>{
        text("{}x{}x{}", rows, kSide, kSide), 2 * rows * kSide * kSide, [=](Operands& make) {
          const auto matrix = [&] { return make.table<T>(kSide * kSide, std::identity{}); };
          return Product<T>{rows,     kSide, kSide, {matrix(), kSide},
                            matrix(), kSide, 1,     {matrix(), kSide}};
        }};
  };
  return {of(1), of(kSide)};
}

auto product_float64_cases(const Table& /*table*/) { return product_cases<double>(); }
auto product_uint32_cases(const Table& /*table*/) { return product_cases<uint32_t>(); }
auto product_uint64_cases(const Table& /*table*/) { return product_cases<uint64_t>(); }

Cases<Overlap> overlap_cases(const Table& /*table*/) {
  return {{"none_found", kColumns, [](Operands& make) {
             return Overlap{make.floats(5), make.in(5, kColumns), kColumns, 1,
                            make.table<bool>(1, std::identity{})};
           }}};
}

template <typename T>
Cases<Butterflies<T>> cases_of_each_radix() {
  constexpr Index kGroups = 16;
  constexpr Index kRun = 8;
  Cases<Butterflies<T>> cases;
  for (const Index radix : {2, 3, 4, 5, 7}) {
    const Index size = radix * kGroups * kRun;
    cases.push_back({text("radix_{}", radix), size, [=](Operands& make) {
                       const auto rows = [&] { return make.table<T>(2 * size, std::identity{}); };
                       return Butterflies<T>{
                           {rows(), size}, {rows(), size}, {rows(), size}, 1, radix, kGroups, kRun};
                     }});
  }
  return cases;
}

auto butterflies_cases(const Table& /*table*/) { return cases_of_each_radix<float>(); }
auto butterflies_float64_cases(const Table& /*table*/) { return cases_of_each_radix<double>(); }

void add_all(const Table& table) {
  const Table& family = table;
  REDSHANK_KERNELS(REDSHANK_ADD_CASES)
  add_decoder_kernels(table);
  add_image_kernels(table);
  add_integer_kernels(table);
  add_low_bit_kernels(table);
  add_quantize_kernels(table);
  add_rounded_kernels(table);
}

}  // namespace
}  // namespace redshank::kernels

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;

  for (const redshank::kernels::Table* table : redshank::supported_kernels())
    redshank::kernels::add_all(*table);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
