// The values in ONNX's test folders: reading them, and comparing a result with them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "redshank/description.h"
#include "redshank/value.h"

namespace redshank::runner {

/// Reads a TensorProto or, as the outermost container says, a SequenceProto, a MapProto or an
/// OptionalProto.
Value read_value(const std::filesystem::path& path, const ValueInfo& declared);

/// The defaults are those of the onnx package.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

/// The first way in which two values differ, if there is one.
std::optional<std::string> find_difference(const Value& actual, const Value& expected,
                                           Tolerance tolerance);

}  // namespace redshank::runner
