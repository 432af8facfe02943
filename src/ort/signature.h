// What an OrtCustomOp says that it takes and gives, and which of several suits a node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ort/types.h"
#include "redshank/function.h"

namespace redshank::ort {

/// An operator's inputs, or its outputs.
struct Parameters {
  struct Parameter {
    ElementType type;  // Undefined stands for any
    bool is_optional;
  };

  /// The one for a node's input or output, which must not be one too many.
  [[nodiscard]] const Parameter& at(std::size_t i) const;

  /// Whether that one is among several that may differ in type.
  [[nodiscard]] bool is_mixed(std::size_t i) const;

  /// Says how a node has too many or too few, if it does. `what` is "input" or "output".
  [[nodiscard]] std::optional<std::string> find_miscount(std::string_view what,
                                                         std::span<const ValueInfo> given) const;

  std::vector<Parameter> list;
  std::size_t least = 0;
  bool is_variadic = false;  // the last stands for all the rest
  bool is_homogeneous = true;
};

struct Signature {
  /// Throws unless the struct is one that can be driven.
  explicit Signature(const OrtCustomOp& definition);

  /// Says why the node cannot use this definition, if it cannot.
  [[nodiscard]] std::optional<std::string> find_misfit(const NodeInfo& node) const;

  /// The type of an output of a node that fits, or Undefined if only a shape rule could tell.
  [[nodiscard]] ElementType output_type(const NodeInfo& node, std::size_t i) const;

  const OrtCustomOp* op;
  Parameters inputs;
  Parameters outputs;
  std::int64_t first_opset = 1;
  std::int64_t last_opset = std::numeric_limits<std::int64_t>::max();
};

/// Of the definitions of one name, the latest that fits the node. Throws if none does.
Signature choose(std::span<const OrtCustomOp* const> definitions, const NodeInfo& node);

}  // namespace redshank::ort
