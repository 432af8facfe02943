// What Linear and the internal forms of convolution have in common.
#pragma once

#include "kernels/kernels.h"
#include "ops/operator.h"

namespace redshank::ops {

/// The internal convolutions serve up to three spatial axes.
inline constexpr std::size_t kMostFastRank = 5;

// They take these inputs. The bias and the residual may be left out.
inline constexpr std::size_t kBiasInput = 2;
inline constexpr std::size_t kResidualInput = 3;

/// The part of an epilogue that a node's attributes hold: the activation, and whether it precedes
/// the residual. A node with several tells them apart by a prefix.
inline kernels::Epilogue read_epilogue(const Node& node, std::string_view prefix = {}) {
  if (node.domain != kInternalDomain) return {};
  const Attributes& attributes = node.attributes;
  const std::string start(prefix);
  return {.residual_last = attributes.flag(start + "residual_last"),
          .activation = {
              static_cast<kernels::UnaryKind>(attributes.get<Index>(start + "activation", 0)),
              attributes.get<float>(start + "activation_alpha", 0),
              attributes.get<float>(start + "activation_beta", 0)}};
}

inline void write_epilogue(Node& node, const kernels::Epilogue& epilogue,
                           std::string_view prefix = {}) {
  const std::string start(prefix);
  node.attributes.set(start + "residual_last", Index{epilogue.residual_last ? 1 : 0});
  node.attributes.set(start + "activation", static_cast<Index>(epilogue.activation.kind));
  node.attributes.set(start + "activation_alpha", epilogue.activation.alpha);
  node.attributes.set(start + "activation_beta", epilogue.activation.beta);
}

/// Asks for the bias and the residual, whose rows are the innermost axis of `order`.
inline kernels::Epilogue bind_epilogue(kernels::Epilogue epilogue, Binding& binding,
                                       const AxisOrder& order) {
  if (binding.has_input(kBiasInput)) binding.dense_input(kBiasInput);
  if (binding.has_input(kResidualInput)) {
    binding.broadcast_input(kResidualInput, binding.output_shape(0));
    epilogue.residual.stride = binding.input_rows(kResidualInput, order);
  }
  return epilogue;
}

/// Completes a bound epilogue with the addresses of a run.
inline kernels::Epilogue call_epilogue(kernels::Epilogue epilogue, const Call& call) {
  epilogue.bias = call.input<float>(kBiasInput);
  epilogue.residual.data = call.input<float>(kResidualInput);
  return epilogue;
}

}  // namespace redshank::ops
