#include "compute/unfolded_convolution.h"

namespace redshank::compute {
namespace {

// The pixels that are unfolded at a time.
constexpr Index kBlock = 64;

}  // namespace

UnfoldedConvolution::Shape::Shape(ElementType element_type, Index group_count,
                                  const Layout& weights, bool transposed, const Extents& output)
    : type(element_type),
      batch(output[0]),
      groups(group_count),
      outputs(output[1] / groups),
      depth(weights.size() / output[1]),
      pixels(checked_product(output.slice(2))),
      group_stride(weights.shape[0] / groups * weights.strides[0]),
      output_stride(weights.strides[transposed ? 1 : 0]) {}

double UnfoldedConvolution::Shape::flops() const {
  return 2 * static_cast<double>(batch * groups * outputs * pixels) * static_cast<double>(depth);
}

UnfoldedConvolution::UnfoldedConvolution(const Shape& shape, int threads)
    : shape_(shape),
      matrix_bytes_(checked_multiply(shape.depth, kBlock * Index{sizeof(double)})),
      seat_bytes_(checked_add(matrix_bytes_, product(kBlock).scratch_bytes())),
      threads_(threads) {}

BatchedMatMul UnfoldedConvolution::product(Index pixels) const {
  return {{{shape_.outputs, shape_.depth}, {shape_.output_stride, 1}},
          {{shape_.depth, pixels}, {pixels, 1}},
          {{shape_.outputs, pixels}, {shape_.pixels, 1}},
          1,
          shape_.type};
}

void UnfoldedConvolution::operator()(const Unfold& unfold, const void* weights, const void* bias,
                                     void* output, void* scratch, Crew& crew) const {
  const Index blocks = ceil_div(shape_.pixels, kBlock);
  const Index count = shape_.batch * shape_.groups * blocks;

  crew.for_each(count, [&](Index index, int seat) {
    const Index plane = index / blocks;
    const Index group = plane % shape_.groups;
    const Index first = index % blocks * kBlock;
    const Span pixels{first, std::min(kBlock, shape_.pixels - first)};
    std::byte* const matrix = static_cast<std::byte*>(scratch) + seat * seat_bytes_;
    if (shape_.depth > 0) unfold(plane / shape_.groups, group, pixels, matrix);

    visit_type<kFloats>(shape_.type, [&]<typename T>(std::type_identity<T>) {
      T* const out = static_cast<T*>(output) + plane * shape_.outputs * shape_.pixels + first;
      Crew alone;
      product(pixels.count)(static_cast<const T*>(weights) + group * shape_.group_stride, matrix,
                            out, matrix + matrix_bytes_, alone);
      if (bias == nullptr) return;

      for (Index row = 0; row < shape_.outputs; ++row) {
        const T term = static_cast<const T*>(bias)[group * shape_.outputs + row];
        for (Index i = 0; i < pixels.count; ++i) out[row * shape_.pixels + i] += term;
      }
    });
  });
}

}  // namespace redshank::compute
