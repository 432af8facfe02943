// An LSTM's products with eight-bit weights. The input is quantised once, over its whole range, and
// the state at every step.
#pragma once

#include <string>
#include <vector>

#include "compute/integer_convolution.h"
#include "compute/recurrent.h"

namespace redshank::compute {

/// One direction's weights.
class IntegerLstm {
 public:
  /// Codes of depth by (gates x hidden), in any layout, with parameters for each column.
  struct Matrix {
    Tensor codes;
    std::vector<float> scales;
    std::vector<std::int32_t> zero_points;
    std::string name;  // for the store
  };

  IntegerLstm(const RecurrentShape& shape, const Matrix& w, const Matrix& r, WeightStore& store,
              Crew& crew);

  class Products;

 private:
  struct Packed {
    IntegerFilter filter;
    std::vector<float> scales;
  };

  [[nodiscard]] Packed pack(const Matrix& matrix, Span blocks, WeightStore& store,
                            Crew& crew) const;

  RecurrentShape shape_;
  Packed input_;
  std::vector<Packed> state_;  // for each block
};

/// Those of one run. Give it its scratch before use.
class IntegerLstm::Products final : public LstmProducts {
 public:
  Products(const IntegerLstm& weights, Index steps, Index batch, int threads);

  [[nodiscard]] Index scratch_bytes() const { return codes_bytes_ + work_bytes_; }
  void set_scratch(std::byte* scratch) { scratch_ = scratch; }

  void project(const float* input, Index used_rows, const float* bias, Rows<float> gates,
               Crew& crew) override;
  void begin_step(Rows<const float> hidden) override;
  void add_state(Index block, Rows<float> gates) const override;

 private:
  [[nodiscard]] IntegerConvolution product(const Packed& weights, Index rows, int threads) const;
  void quantize(Rows<const float> values, Index rows, Index used_rows, Crew& crew);
  void multiply(const Packed& weights, Index rows, const Epilogue& epilogue, Rows<float> gates,
                Index work_offset, Crew& crew) const;

  const IntegerLstm& weights_;
  Index rows_;
  Index batch_;

  // The scratch has the codes, and then the input product's room, or that of every block.
  Index codes_bytes_;
  Index block_bytes_ = 0;
  Index work_bytes_;
  std::byte* scratch_ = nullptr;

  IntegerImage codes_{};
  float scale_ = 1;
};

}  // namespace redshank::compute
