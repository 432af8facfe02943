// What the rule for a type of operator is given.
#pragma once

#include <span>
#include <string_view>

#include "formats/foreign/idioms.h"
#include "formats/mxnet/symbol.h"

namespace redshank::formats::mxnet {

struct Operation {
  std::string_view type;
  const Settings& settings;
  const Terms& inputs;

  [[nodiscard]] Term input(std::size_t i) const { return input_at(inputs, i); }
};

struct OperationType {
  std::string_view types;
  Terms (*rule)(const Operation& operation);
};

// Each family is in the file of its name.
std::span<const OperationType> layer_operations();
std::span<const OperationType> tensor_operations();

}  // namespace redshank::formats::mxnet
