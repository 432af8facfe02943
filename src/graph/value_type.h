#pragma once

#include <string>
#include <vector>

#include "redshank/description.h"

namespace redshank {

/// The type of any value: tensors of one element type, within any containers.
struct ValueType {
  ElementType element = ElementType::Undefined;
  std::vector<Container> containers{};  // outermost first

  [[nodiscard]] bool is_tensor() const { return containers.empty(); }
  [[nodiscard]] bool is(Container::Kind kind) const {
    return !containers.empty() && containers.front().kind == kind;
  }

  /// The type of a container of these.
  [[nodiscard]] ValueType within(Container container) const;

  /// The type of what this holds. It must not be a tensor.
  [[nodiscard]] ValueType held() const;

  /// The type of what this holds if it is an optional, and otherwise its own.
  [[nodiscard]] ValueType present() const { return is(Container::Kind::Optional) ? held() : *this; }

  friend bool operator==(const ValueType&, const ValueType&) = default;
};

/// A type as ONNX Runtime spells it: "seq(map(int64,tensor(float)))".
std::string to_string(const ValueType& type);

}  // namespace redshank
