#include "gpu/product.h"

#include <algorithm>
#include <bit>

#include "compute/convert.h"
#include "compute/copy.h"
#include "gpu/expressions.h"
#include "gpu/tuner.h"
#include "gpu/window.h"
#include "value/tensor.h"

namespace redshank::gpu {
namespace {

/// The kernel's sizes, as its comment names them.
struct Tile {
  Index rows;
  Index vectors;
  Index across;
  Index down;
  Index is_staged = 0;

  [[nodiscard]] Index height() const { return rows * down; }
  [[nodiscard]] Index width() const { return 4 * vectors * across; }

  [[nodiscard]] bool fits(const Limits& limits) const {
    constexpr Index kDepth = 16;  // and a's rows have a vector more
    const Index floats = is_staged * (height() * (kDepth + 4) + kDepth * width());
    return across * down <= limits.threads && floats * Index{sizeof(float)} <= limits.local_bytes;
  }
};

// For one row or a few, whose weights are read once.
constexpr Tile kFlatTiles[] = {
    {1, 1, 64, 1}, {1, 1, 16, 1}, {1, 4, 16, 1}, {1, 2, 32, 1}, {2, 1, 32, 2}};

// From 16 sums a thread, which suits a phone's registers, to 96.
constexpr Tile kTiles[] = {{4, 1, 4, 8},     {4, 1, 8, 8},    {4, 1, 16, 8},     {4, 2, 4, 16},
                           {4, 2, 8, 8},     {8, 1, 8, 8},    {8, 2, 8, 8},      {4, 4, 1, 16},
                           {4, 4, 4, 4},     {6, 4, 1, 8},    {4, 1, 8, 8, 1},   {4, 2, 8, 8, 1},
                           {8, 1, 16, 8, 1}, {8, 2, 8, 8, 1}, {4, 1, 16, 16, 1}, {8, 2, 16, 8, 1},
                           {8, 2, 16, 16, 1}};

// Deep enough to pay for the barriers around a slice.
constexpr Index kLeastStagedDepth = 16;

Tile untuned_tile(const Description& device, const Product& product) {
  const bool is_cpu =
      !device.is_like_gpu() && device.api == Api::OpenCl;  // llvmpipe has lanes as a GPU does
  if (product.rows < 4) return is_cpu ? Tile{1, 4, 16, 1} : Tile{1, 1, 64, 1};
  if (is_cpu) return {4, 4, 1, 16};
  if (!device.has_local_memory || product.depth < kLeastStagedDepth) return {4, 1, 8, 8};
  return product.columns <= 32 ? Tile{4, 1, 8, 8, 1} : Tile{4, 2, 8, 8, 1};
}

std::vector<Choice> candidates(const Context& context, const Product& product) {
  std::vector<Choice> all;
  const auto offer = [&](const Tile& tile) {
    const auto choice = std::bit_cast<Choice>(tile);
    if (tile.fits(context.limits()) && std::ranges::count(all, choice) == 0) all.push_back(choice);
  };
  offer(untuned_tile(context.description(), product));
  if (all.empty()) offer({4, 1, 1, context.usual_threads()});
  if (product.rows <= 8) std::ranges::for_each(kFlatTiles, offer);
  if (product.rows >= 4) std::ranges::for_each(kTiles, offer);
  return all;
}

/// Whether an operand can be taken in aligned vectors, given the length of its rows.
bool is_in_fours(const Product& product, const Product::Matrix& matrix, Index length, auto step) {
  const auto keeps_alignment = [&](const auto& axis) { return are_fours(step(axis)); };
  return (matrix.padded || are_fours(length)) && are_fours(matrix.stride) &&
         std::ranges::all_of(product.stack, keeps_alignment) &&
         std::ranges::all_of(product.window, keeps_alignment);
}

Index tap_count(const Product& product) {
  Index count = 1;
  for (const auto& axis : product.window) count = checked_multiply(count, axis.extent.taps);
  return count;
}

Index matrix_count(const Product& product) {
  Index count = 1;
  for (const auto& axis : product.stack) count *= axis.extent;
  return count;
}

Index output_floats(const Product& product) {
  Index last = product.columns - 1;
  Index images = product.rows;
  for (const auto& axis : product.stack) last += (axis.extent - 1) * axis.c;
  for (const auto& axis : product.window) {
    last += (axis.extent.output - 1) * axis.c;
    images /= axis.extent.output;
  }
  return round_up(last + (images - 1) * product.c.stride + 1, product.c.padded ? 4 : 1);
}

void add_axes(Launch& launch, const Product& product) {
  SmallVector<Index, 12> stack;
  for (const auto& [extent, a, b, c] : product.stack) stack.append(Extents{extent, a, b, c});
  while (stack.size() < 8) stack.append(Extents{1, 0, 0, 0});  // Most then share one program.
  launch.define("STACK", stack.size() / 4).integers("stack", stack);

  launch.define("AXES", product.window.size());
  if (product.window.empty()) return;
  SmallVector<compute::WindowAxis, 3> axes;
  std::array<Extents, 3> steps;
  for (const auto& [axis, a, b, c] : product.window) {
    axes.push_back(axis);
    steps[0].push_back(a);
    steps[1].push_back(b);
    steps[2].push_back(c);
  }
  add_window(launch, axes);
  launch.integer("tap_count", tap_count(product))
      .integers("a_steps", steps[0])
      .integers("b_steps", steps[1])
      .integers("c_steps", steps[2]);
}

/// Dense float32, from weights of any type and layout.
Tensor widened(const Tensor& weights) {
  Crew alone;
  Tensor dense = compute::dense_copy(weights, alone);
  if (dense.type() == ElementType::Float32) return dense;
  Tensor wide = Tensor::allocate(ElementType::Float32, dense.shape());
  compute::convert(dense.type(), dense.data(), wide.type(), wide.data(), wide.size());
  return wide;
}

/// Weights that came as float16 lose nothing by staying so.
std::shared_ptr<std::byte> upload(Context& context, std::span<const float> values,
                                  ElementType original, FloatStorage floats) {
  auto memory = context.allocate(static_cast<Index>(values.size_bytes()),
                                 original == ElementType::Float16 ? FloatStorage::Float16 : floats);
  context.copy({{std::ssize(values)}, values.data(), {1}, memory.get(), {1}, sizeof(float)});
  context.wait();  // or the copies of all the weights might be waiting on the host at once
  return memory;
}

}  // namespace

void multiply(Context& context, const Product& product) {
  const Index matrices = matrix_count(product);
  Launch launch{"product"};
  add_axes(launch, product);
  add_epilogue(launch, product.epilogue, product.columns);
  launch.define("PANEL", kPanel)
      .define("RAGGED", !are_fours(product.depth))
      .read4(
          "a", product.a.data,
          is_in_fours(product, product.a, product.depth, [](const auto& axis) { return axis.a; }))
      .read4(
          "b", product.b.data,
          is_in_fours(product, product.b, product.columns, [](const auto& axis) { return axis.b; }))
      .integer("rows", product.rows)
      .integer("columns", product.columns)
      .integer("channels", product.depth)
      .integer("a_stride", product.a.stride)
      .integer("b_stride", product.b.stride)
      .integer("panel_stride", product.panel_stride)
      .integer("c_stride", product.c.stride)
      .real("scale", product.scale);

  const auto run = [&](const Choice& choice, void* output) {
    const auto tile = std::bit_cast<Tile>(choice);
    const Index row_tiles = ceil_div(product.rows, tile.height());
    const Index column_tiles = ceil_div(product.columns, tile.width());
    Launch own = launch;
    own.define("ROWS", tile.rows)
        .define("VECTORS", tile.vectors)
        .define("ACROSS", tile.across)
        .define("DOWN", tile.down)
        .define("STAGED", tile.is_staged)
        .write4("c", output,
                is_in_fours(product, product.c, product.columns,
                            [](const auto& axis) { return axis.c; }))
        .integer("row_tiles", row_tiles)
        .integer("column_tiles", column_tiles);
    context.run(std::move(own), matrices * row_tiles * column_tiles, tile.across * tile.down);
  };

  // What grows with a batch or a sequence is rounded, so that a choice serves sizes near its own.
  const auto rounded = [](Index size) { return std::bit_ceil<std::uint64_t>(size); };
  const bool has_weights = product.panel_stride != kPanel;
  run_tuned(context,
            {text("product rows={} columns={} depth={} taps={} matrices={}{}",
                  rounded(product.rows), has_weights ? product.columns : rounded(product.columns),
                  has_weights ? product.depth : rounded(product.depth), tap_count(product),
                  rounded(matrices),
                  locate(product.b.data).floats == FloatStorage::Float16 ? " float16" : ""),
             candidates(context, product), run, const_cast<void*>(product.c.data),
             output_floats(product)});
}

Product stacked_product(const Layout& a, const Layout& b, const Layout& c) {
  const std::size_t row = c.rank() - 2;
  const auto stride = [&](const Layout& matrix) {
    return matrix.shape[row] > 1 ? matrix.strides[row] : 0;
  };
  Product product{.rows = c.shape[row],
                  .columns = c.shape[row + 1],
                  .depth = a.shape[row + 1],
                  .a = {.stride = stride(a)},
                  .b = {.stride = stride(b)},
                  .c = {.stride = stride(c)}};

  const std::array strides{Extents(c.strides.slice(0, row)), Extents(a.strides.slice(0, row)),
                           Extents(b.strides.slice(0, row))};
  for (const auto [extent, axis] : compute::merge_axes(Extents(c.shape.slice(0, row)), strides))
    product.stack.push_back({extent, a.strides[axis], b.strides[axis], c.strides[axis]});
  return product;
}

std::shared_ptr<std::byte> upload_panels(Context& context, std::span<const Tensor> matrices,
                                         FloatStorage floats) {
  std::vector<float> panels;
  for (const Tensor& matrix : matrices) {
    const Tensor wide = widened(matrix);
    const Index groups = wide.shape().front();
    const Index columns = wide.shape().back();
    const Index depth = wide.size() / groups / columns;
    const auto* from = static_cast<const float*>(wide.data());

    const std::size_t start = panels.size();
    panels.resize(start + groups * round_up(columns, kPanel) * depth);
    float* to = &panels[start];
    for (Index group = 0; group < groups; ++group, from += depth * columns) {
      for (Index column = 0; column < columns; column += kPanel) {
        for (Index k = 0; k < depth; ++k, to += kPanel)
          std::copy_n(from + k * columns + column, std::min(kPanel, columns - column), to);
      }
    }
  }
  return upload(context, panels, matrices.front().type(), floats);
}

std::shared_ptr<std::byte> upload_weights(Context& context, const Tensor& weights,
                                          FloatStorage floats) {
  return upload(context, widened(weights).elements<float>(), weights.type(), floats);
}

}  // namespace redshank::gpu
