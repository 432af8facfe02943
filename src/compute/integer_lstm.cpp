#include "compute/integer_lstm.h"

#include <algorithm>

#include "base/buffer.h"
#include "compute/copy.h"
#include "compute/quantize.h"
#include "value/tensor.h"

namespace redshank::compute {

IntegerLstm::IntegerLstm(const RecurrentShape& shape, const Matrix& w, const Matrix& r,
                         WeightStore& store, Crew& crew)
    : shape_(shape), input_(pack(w, {0, shape.blocks()}, store, crew)), state_(shape.blocks()) {
  crew.for_each(shape.blocks(), [&](Index block, int) {
    Crew alone;
    state_[block] = pack(r, {block, 1}, store, alone);
  });
}

/// Gathers the columns of some blocks into the packed order, in which the gaps are zeros.
IntegerLstm::Packed IntegerLstm::pack(const Matrix& matrix, Span blocks, WeightStore& store,
                                      Crew& crew) const {
  const Index depth = matrix.codes.shape()[0];
  const Index columns = blocks.count * shape_.gates() * kBlockUnits;
  const Tensor codes = Tensor::allocate(matrix.codes.type(), Extents{depth, columns});
  std::fill_n(static_cast<std::uint8_t*>(codes.data()), codes.size(), 0);

  std::vector<float> scales(columns);
  IntegerWeights weights{.shape = {.outputs = columns, .channels = depth},
                         .source = {.output_stride = 1, .channel_stride = columns},
                         .codes = static_cast<const std::uint8_t*>(codes.data()),
                         .is_signed = codes.type() == ElementType::Int8,
                         .zero_points = std::vector<std::int32_t>(columns)};

  for (Index to = 0; to < columns; to += kBlockUnits) {
    const Index strip = to / kBlockUnits;
    const Index unit = (blocks.first + strip / shape_.gates()) * kBlockUnits;
    const Index from = strip % shape_.gates() * shape_.hidden_size + unit;
    const Index count = std::min(kBlockUnits, shape_.hidden_size - unit);

    const auto window = [&](const Tensor& all, Index first) {
      return view_of(all, {{depth, count}, Extents(all.strides())}, first * all.strides()[1]);
    };
    copy_elements(window(matrix.codes, from), window(codes, to), crew);
    std::copy_n(&matrix.scales[from], count, &scales[to]);
    std::copy_n(&matrix.zero_points[from], count, &weights.zero_points[to]);
  }

  const std::string name = text("lstm {} blocks {}+{}", matrix.name, blocks.first, blocks.count);
  return {pack_integer_filter(weights, /*wants_winograd=*/false, name, store, crew),
          std::move(scales)};
}

IntegerLstm::Products::Products(const IntegerLstm& weights, Index steps, Index batch, int threads)
    : weights_(weights),
      rows_(checked_multiply(steps, batch)),
      batch_(batch),
      codes_bytes_(
          round_up(std::max(checked_multiply(rows_, weights.shape_.input_size),
                            checked_multiply(batch, weights.shape_.blocks() * kBlockUnits)),
                   kCacheLine)) {
  for (const Packed& block : weights.state_)
    block_bytes_ = std::max(block_bytes_, product(block, batch, 1).scratch_bytes());
  work_bytes_ = std::max(product(weights.input_, rows_, threads).scratch_bytes(),
                         block_bytes_ * weights.shape_.blocks());
}

IntegerConvolution IntegerLstm::Products::product(const Packed& weights, Index rows,
                                                  int threads) const {
  return {{.batch = rows, .filter = weights.filter.shape}, weights.filter, false, threads};
}

void IntegerLstm::Products::quantize(Rows<const float> values, Index rows, Index used_rows,
                                     Crew& crew) {
  auto* const codes = reinterpret_cast<std::uint8_t*>(scratch_);
  const kernels::ByteCoding coding = fit_byte_coding(values.data, used_rows * values.stride, crew);
  quantize_bytes(values.data, codes, rows * values.stride, coding, crew);
  codes_ = {.codes = {codes, values.stride},
            .zero_point = static_cast<std::uint8_t>(coding.zero_point)};
  scale_ = coding.scale;
}

void IntegerLstm::Products::multiply(const Packed& weights, Index rows, const Epilogue& epilogue,
                                     Rows<float> gates, Index work_offset, Crew& crew) const {
  product(weights, rows, crew.size())({.input = codes_,
                                       .filter = weights.filter,
                                       .epilogue = {.result = kernels::IntegerResult::Reals,
                                                    .out = {gates.data, gates.stride},
                                                    .reals = epilogue},
                                       .scratch = scratch_ + codes_bytes_ + work_offset},
                                      {scale_, weights.scales, 1}, crew);
}

void IntegerLstm::Products::project(const float* input, Index used_rows, const float* bias,
                                    Rows<float> gates, Crew& crew) {
  quantize({input, weights_.shape_.input_size}, rows_, used_rows, crew);
  if (rows_ > 0) multiply(weights_.input_, rows_, {.bias = bias}, gates, 0, crew);
}

void IntegerLstm::Products::begin_step(Rows<const float> hidden) {
  Crew alone;
  quantize(hidden, batch_, batch_, alone);
}

void IntegerLstm::Products::add_state(Index block, Rows<float> gates) const {
  Crew alone;
  multiply(weights_.state_[block], batch_, {.residual = {gates.data, gates.stride}}, gates,
           block * block_bytes_, alone);
}

}  // namespace redshank::compute
