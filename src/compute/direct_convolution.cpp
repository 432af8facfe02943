#include <algorithm>

#include "compute/convolution.h"

namespace redshank::compute {

DirectConvolution::DirectConvolution(const ConvolutionShape& shape, int threads)
    : shape_(shape),
      blocking_(shape.output_rows(), shape.filter.groups * shape.filter.outputs,
                shape.filter.tap_count() * shape.filter.channels, threads),
      threads_(threads) {
  if (shape.filter.groups > 1) blocking_.keep_groups_whole(shape.filter.outputs);
  seat_pointers_ = whole_lines(checked_multiply(blocking_.most_rows(), shape.window.taps()));
}

// The scratch holds each seat's pointers, and then a pixel of zeros to stand for the padding.
Index DirectConvolution::scratch_bytes() const {
  if (shape_.window.is_identity()) return 0;
  return threads_ * seat_pointers_ * Index{sizeof(float*)} +
         shape_.filter.groups * shape_.filter.channels * kFloatSize;
}

void DirectConvolution::list_pixels(Rows<const float> input, Span rows, const float* zeros,
                                    const float** starts) const {
  const auto& [depth, height, width] = shape_.window.axes;

  for (Index done = 0; done < rows.count;) {
    const Index line = (rows.first + done) / width.output;
    const Index first_x = (rows.first + done) % width.output;
    const Index count = std::min(width.output - first_x, rows.count - done);
    const Index plane = line / height.output;

    const float** list = starts + done;
    for (Index i = 0; i < depth.taps; ++i) {
      const Index z = depth.position(plane % depth.output, i);
      for (Index j = 0; j < height.taps; ++j) {
        const Index y = height.position(line % height.output, j);
        const bool inside = depth.contains(z) && height.contains(y);
        const Index origin =
            ((plane / depth.output * depth.input + z) * height.input + y) * width.input;

        for (Index k = 0; k < width.taps; ++k, list += rows.count) {
          Index x = width.position(first_x, k);
          for (Index r = 0; r < count; ++r, x += width.stride) {
            list[r] =
                inside && width.contains(x) ? input.data + (origin + x) * input.stride : zeros;
          }
        }
      }
    }
    done += count;
  }
}

void DirectConvolution::operator()(const ConvolutionOperands& operands, Crew& crew) const {
  const FilterShape& filter = shape_.filter;
  const bool indirect = !shape_.window.is_identity();
  auto* const lists = static_cast<const float**>(operands.scratch);
  float* zeros = nullptr;
  if (indirect) {
    zeros = reinterpret_cast<float*>(lists + threads_ * seat_pointers_);
    std::fill_n(zeros, filter.groups * filter.channels, 0.0F);
  }

  crew.for_each(blocking_.count(), [&](Index index, int seat) {
    const auto [copy, rows, columns] = blocking_.window(index);
    kernels::Gemm gemm{.rows = rows.count, .depth = filter.channels, .taps = shape_.window.taps()};
    if (indirect) {
      gemm.padding = zeros;
      gemm.row_starts = lists + seat * seat_pointers_;
      list_pixels(operands.input, rows, zeros, lists + seat * seat_pointers_);
    }

    const Index end = columns.first + columns.count;
    for (Index column = columns.first; column < end; column += gemm.columns) {
      const Index group = column / filter.outputs;
      const PackedMatrix weights = operands.filter.matrix(group);
      const Rows<const float> input = operands.input;
      const Rows<float> output = operands.output;

      gemm.columns = std::min(end - column, filter.outputs);
      gemm.row_offset = group * filter.channels;
      if (!indirect)
        gemm.a = {input.data + rows.first * input.stride + gemm.row_offset, input.stride};
      gemm.next_b =
          weights.data +
          (filter.groups > 1 ? weights.bytes() : weights.offset(blocking_.next_column(index)));
      gemm.c = {output.data + rows.first * output.stride + column, output.stride};
      gemm.epilogue = shifted(operands.epilogue, rows.first, column);
      multiply(gemm, weights, column % filter.outputs);
    }
  });
}

}  // namespace redshank::compute
