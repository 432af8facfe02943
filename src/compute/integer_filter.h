// The eight-bit weights of a convolution or a matrix product, and the forms that they are packed
// in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compute/filter.h"
#include "kernels/integer.h"

namespace redshank::compute {

class WeightStore;

const kernels::IntegerTable& integer_kernels();

enum class IntegerForm {
  Direct,     // for each group, panels of (taps x channels) by outputs
  Depthwise,  // int16, pairs of taps by groups
  Winograd,   // int16, for each panel of outputs and each element of a transformed tile
};

/// Weights as a model holds them.
struct IntegerWeights {
  FilterShape shape{};
  FilterSource source{};
  const std::uint8_t* codes = nullptr;
  bool is_signed = false;
  std::vector<std::int32_t> zero_points{};  // one for each output of every group

  [[nodiscard]] Index columns() const { return shape.groups * shape.outputs; }
};

struct IntegerFilter {
  FilterShape shape{};  // narrow groups may have been merged
  IntegerForm form = IntegerForm::Direct;
  const kernels::IntegerPanel* panels = nullptr;  // the direct form's, group after group
  const std::byte* data = nullptr;

  // The kernels' sum for a column is the true one less offsets[column], and plus sums[column] times
  // the activations' zero point.
  std::vector<std::int32_t> offsets{};
  std::vector<std::int32_t> sums{};

  /// What the direct form's kernel must subtract from its weights. Empty if that is nothing.
  std::vector<std::int32_t> zero_points{};
};

/// Packs weights into the store, or finds them there. `name` tells them and their zero points from
/// any others. Winograd's form is taken if it is wanted, and is exact for these weights.
IntegerFilter pack_integer_filter(const IntegerWeights& weights, bool wants_winograd,
                                  const std::string& name, WeightStore& store, Crew& crew);

}  // namespace redshank::compute
