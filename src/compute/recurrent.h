// One direction of an LSTM, a GRU or a simple RNN, in float32.
//
// The inputs' share of every gate is one GEMM over all time steps. What is left for each step is a
// product with the hidden state, split by hidden units, so that a thread reads the same weights at
// every step and keeps them in its own cache. To that end the gates are interleaved: the packed
// columns hold every gate of the first few units, then every gate of the next few.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "compute/gate_function.h"
#include "compute/gemm.h"

namespace redshank::compute {

enum class Cell {
  Simple,         // one gate, which is the new state
  Lstm,           // gates i, o, f, c
  Gru,            // gates z, r, h, with the reset applied to the state before its product
  GruResetAfter,  // the same, with the reset applied to the product
};

/// Hidden units whose gates lie together, as a block. One gate of them is a wide strip of the GEMM
/// kernel.
inline constexpr Index kBlockUnits = 64;

struct RecurrentShape {
  Cell cell = Cell::Lstm;
  Index input_size = 0;
  Index hidden_size = 0;

  [[nodiscard]] Index gates() const {
    if (cell == Cell::Simple) return 1;
    return cell == Cell::Lstm ? 4 : 3;
  }
  [[nodiscard]] Index blocks() const { return ceil_div(hidden_size, kBlockUnits); }
  [[nodiscard]] Index packed_columns() const { return blocks() * gates() * kBlockUnits; }
  [[nodiscard]] Index packed_bytes() const;

  /// Those of one step of one member of the batch.
  [[nodiscard]] double flops() const;
};

/// Packs `w`, of (gates x hidden) by input, and `r`, of (gates x hidden) by hidden.
void pack_recurrent(const RecurrentShape& shape, const Tensor& w, const Tensor& r,
                    std::byte* packed, Crew& crew);

struct RecurrentOptions {
  /// For the gates, for the candidate state and, in an LSTM, for the output.
  std::array<GateFunction, 3> activations{};
  std::optional<float> clip{};
  bool coupled_forget = false;
  bool reverse = false;
};

/// Whatever is null is taken as zeros, or is not wanted.
template <typename T>
struct RecurrentOperands {
  /// A vector for each time step and each member of the batch.
  struct Sequence {
    T* data = nullptr;
    Index step_stride = 0;
    Index batch_stride = 0;
  };

  const T* input;               // dense: steps by batch by input
  const T* bias;                // the input's gates, then the state's
  const T* peepholes;           // i, o, f
  const std::int32_t* lengths;  // each within the number of steps; null for all of them
  Rows<const T> initial_hidden;
  Rows<const T> initial_cell;
  Sequence output;
  Rows<T> final_hidden;
  Rows<T> final_cell;
};

/// An LSTM's two products, for weights that are not float32. Their columns are the packed ones.
class LstmProducts {
 public:
  LstmProducts() = default;
  LstmProducts(const LstmProducts&) = delete;
  LstmProducts& operator=(const LstmProducts&) = delete;
  virtual ~LstmProducts() = default;

  /// gates = input * w + bias, for every step. No sequence goes beyond the first `used_rows`.
  virtual void project(const float* input, Index used_rows, const float* bias, Rows<float> gates,
                       Crew& crew) = 0;

  /// Takes the state that a step starts from. Its rows end in zeros, up to a whole block.
  virtual void begin_step(Rows<const float> hidden) = 0;

  /// gates += hidden * r, for one block. Blocks may be added concurrently.
  virtual void add_state(Index block, Rows<float> gates) const = 0;
};

class Recurrence {
 public:
  using Options = RecurrentOptions;
  using Operands = RecurrentOperands<float>;

  Recurrence(const RecurrentShape& shape, Index steps, Index batch, int threads);

  [[nodiscard]] Index scratch_bytes() const;

  void operator()(const Options& options, const Operands& operands, const std::byte* weights,
                  void* scratch, Crew& crew) const;
  void operator()(const Options& options, const Operands& operands, LstmProducts& products,
                  void* scratch, Crew& crew) const;

 private:
  class Run;

  RecurrentShape shape_;
  Index steps_;
  Index batch_;
  Blocking blocking_;
};

}  // namespace redshank::compute
