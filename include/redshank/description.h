// What a model says about itself.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "redshank/element_type.h"

namespace redshank {

/// One axis of a declared shape.
struct Dimension {
  std::optional<std::int64_t> size{};  // absent if it may vary
  std::string name{};                  // of a size that may vary, such as "batch"; often empty

  friend bool operator==(const Dimension&, const Dimension&) = default;
};

/// One level of nesting around tensors. Sparse is always the innermost: it makes them sparse.
struct Container {
  enum class Kind { Sequence, Map, Optional, Sparse };

  Kind kind;
  ElementType key_type = ElementType::Undefined;  // of a map

  friend bool operator==(const Container&, const Container&) = default;
};

/// An input or output of a model. An output's shape is only a hint: a run may give another.
///
/// Unless `containers` is empty it is not a tensor, and the type and shape are those of the tensors
/// within it.
struct ValueInfo {
  std::string name;
  ElementType type = ElementType::Undefined;
  std::optional<std::vector<Dimension>> shape{};  // absent if even the rank may vary
  std::vector<Container> containers{};            // outermost first
};

struct ModelMetadata {
  std::string producer_name;
  std::string domain;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  std::optional<std::int64_t> version;
  std::map<std::string, std::string, std::less<>> custom;
};

}  // namespace redshank
