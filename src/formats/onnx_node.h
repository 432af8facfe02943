#pragma once

#include <string_view>
#include <vector>

#include "formats/source.h"
#include "graph/graph.h"

namespace redshank::formats {

/// A node whose edges are still names. An empty name is an absent input or output.
struct StoredNode {
  Node node;
  std::vector<std::string_view> inputs{};
  std::vector<std::string_view> outputs{};

  /// Like Node::label().
  [[nodiscard]] std::string label() const;
};

/// Reads a NodeProto. Attributes that hold graphs or types are left out.
StoredNode read_node(std::string_view bytes, Source& source);

/// The value of a Constant node.
Tensor constant_value(const StoredNode& constant);

/// The name that Redshank has for an operator domain.
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

}  // namespace redshank::formats
