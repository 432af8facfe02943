#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "redshank/element_type.h"
#include "redshank/function.h"

namespace redshank::formats {

/// What a caller changes in a model as it is read. The memory that it refers to must last as long
/// as the bytes of a model must.
struct Amendments {
  /// Elements for an initializer, which must have this type and shape. They are not strings.
  struct Initializer {
    ElementType type;
    std::vector<std::int64_t> shape;
    const void* data;  // as ONNX stores raw data: dense, and packed if of fewer than eight bits
    bool must_be_used;
  };

  // Sizes for the axes of inputs. Denotations match in either case.
  std::map<std::string, std::int64_t, std::less<>> sizes_by_name;
  std::map<std::string, std::int64_t, std::less<>> sizes_by_denotation;

  std::map<std::string, Initializer, std::less<>> initializers;

  /// The contents of files of external data, by their lexically normal locations.
  std::map<std::filesystem::path, std::span<const std::byte>> files;

  /// Where the other external data of a model that comes as bytes is.
  std::filesystem::path folder;

  /// Operators for this model alone. A later one takes the place of an earlier of its name, and all
  /// take the place of those that are registered.
  std::vector<std::shared_ptr<const CustomOperator>> operators;

  /// The other file of a model that has two, unless it is to be found beside the first.
  std::filesystem::path companion;

  /// The values to give in place of the model's own outputs, if any.
  std::vector<std::string> outputs;

  [[nodiscard]] bool empty() const {
    return sizes_by_name.empty() && sizes_by_denotation.empty() && initializers.empty() &&
           files.empty() && folder.empty() && operators.empty() && companion.empty() &&
           outputs.empty();
  }
};

}  // namespace redshank::formats
