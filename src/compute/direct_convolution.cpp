#include <algorithm>

#include "compute/convolution.h"
#include "compute/pixel_list.h"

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
      list_pixels<float>(shape_.window, operands.input, rows, zeros, lists + seat * seat_pointers_);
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
