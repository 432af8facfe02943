// Which attributes each operator has.
//
// An operator reads the attributes that it knows and ignores the rest, so that a model may be newer
// than Redshank. Those that a person writes are held to these lists instead.
#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "ops/operator.h"

namespace redshank::ops {

enum class AttributeKind { Integer, Real, String, Tensor, Integers, Reals, Strings };

struct AttributeSpec {
  std::string_view name;
  AttributeKind kind;
  Index first_opset = 1;
  Index last_opset = std::numeric_limits<Index>::max();

  [[nodiscard]] bool exists_at(Index opset) const {
    return first_opset <= opset && opset <= last_opset;
  }
};

/// Those of every opset, but for graphs and types. One whose kind has changed is there twice.
std::vector<AttributeSpec> attribute_specs(const Definition& definition);

}  // namespace redshank::ops
