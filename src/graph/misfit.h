#pragma once

#include <optional>
#include <string>

#include "graph/value_type.h"
#include "redshank/value.h"

namespace redshank {

/// If `value` is not of `type`, says how, in words that read on from its name: "holds a tensor of
/// int64 but must be seq(tensor(float))".
std::optional<std::string> find_misfit(const Value& value, const ValueType& type);

}  // namespace redshank
