// Products of float32 activations with a matrix that is quantised in blocks.
#pragma once

#include <cstdint>
#include <string_view>

#include "compute/gemm.h"
#include "compute/low_bit_matrix.h"

namespace redshank::compute {

/// c = epilogue(a * b).
///
/// Few rows are multiplied by the codes as they are. For more, a panel at a time is expanded and
/// given to the GEMM kernel. The two round differently, so a row's result depends on whether there
/// are more than eight, unless activations are quantised. It never depends on the threads.
class LowBitProduct {
 public:
  struct Options {
    /// Whether each 32 activations of a row, or 16 if the blocks need it, may be rounded to int8.
    bool quantizes = false;
    /// Whether Operands::blocks will be given. Activations then stay float32.
    bool has_block_indices = false;
  };

  struct Operands {
    Rows<const float> a;
    const LowBitMatrix& b;
    const std::int32_t* blocks;  // for each row of `b`: whose scales and zero points it takes
    Rows<float> c;
    Epilogue epilogue;
    void* scratch;
  };

  /// There must be a row. `b` need only be planned.
  LowBitProduct(Index rows, const LowBitMatrix& b, Options options, int threads);

  [[nodiscard]] Index scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] std::string_view name() const;

  void operator()(const Operands& operands, Crew& crew) const;

 private:
  enum class Route : std::uint8_t { Floats, Bytes, Expanded };

  template <typename T>
  void multiply_groups(const Operands& operands, void (*group)(const kernels::Grouping<T>&),
                       void (*multiply)(const kernels::LowBitProduct<T>&), Crew& crew) const;
  void multiply_expanded(const Operands& operands, Index index, float* panel) const;
  [[nodiscard]] Blocking::Window window(Index index) const;

  Index rows_;
  Index band_rows_;  // of each of the products that the blocking cuts
  Route route_ = Route::Expanded;
  Blocking blocking_;
  Index scratch_bytes_ = 0;
};

}  // namespace redshank::compute
