// What the operators on block-quantised weights share with each other and with the passes.
#pragma once

#include <vector>

#include "compute/low_bit_matrix.h"
#include "ops/composite.h"

namespace redshank::ops {

// LowBitLinear and LowBitGather take these inputs besides those in epilogue.h. Further columns of a
// LowBitLinear follow as codes, scales and zero points.
inline constexpr std::size_t kCodesInput = 1;
inline constexpr std::size_t kScalesInput = 4;
inline constexpr std::size_t kZeroPointsInput = 5;
inline constexpr std::size_t kBlockIndicesInput = 6;

/// How such a node reads its weights.
///
/// Each input holds the same number of elements for one column after another, in any shape, or else
/// a single one for all. With `transposed`, inputs of two axes have the columns on the second.
struct LowBitForm {
  compute::LowBitFormat format;
  Integers widths;  // of each part
  bool transposed = false;

  static LowBitForm read(const Attributes& attributes);
  [[nodiscard]] Attributes attributes() const;

  friend bool operator==(const LowBitForm&, const LowBitForm&) = default;
};

/// The weights of such a node. They are packed once if they are constants, and else in every run.
class LowBitWeights {
 public:
  /// The weights in one step.
  struct Bound {
    compute::LowBitMatrix matrix;
    std::vector<compute::LowBitColumns> unpacked{};  // their types and layouts, unless prepared
    Index scratch_bytes = 0;                         // at the start of the step's
  };

  explicit LowBitWeights(const Setup& setup);

  [[nodiscard]] const compute::LowBitFormat& format() const { return form_.format; }
  [[nodiscard]] Index columns() const;

  void prepare(Preparation& preparation);
  [[nodiscard]] Bound bind(Binding& binding) const;
  [[nodiscard]] compute::LowBitMatrix matrix(const Bound& bound, const Call& call) const;

 private:
  template <typename TensorOf>
  [[nodiscard]] std::vector<compute::LowBitColumns> parts(const TensorOf& tensor_of) const;
  [[nodiscard]] compute::LowBitFormat format_of(const compute::LowBitColumns& part) const;

  LowBitForm form_;
  std::optional<compute::LowBitMatrix> packed_;
};

/// The float16 or bfloat16 constant that `edge` is a widening of, or else `edge`, which may be
/// null.
Edge* as_stored(Edge* edge);

/// The attribute `bits`, which must be 2, 4 or 8.
Index read_bits(const Setup& setup);

/// Throws unless `block` is a power of two, and no less than 16.
void check_block_size(Index block);

// low_bit_gather.cpp
std::unique_ptr<Operator> make_gather_block_quantized(Setup& setup);
std::unique_ptr<Operator> make_gather_blocks(Setup& setup);
std::unique_ptr<Operator> make_low_bit_gather(Setup& setup);

}  // namespace redshank::ops
