#pragma once

#include <string_view>
#include <vector>

#include "formats/onnx_function.h"
#include "formats/onnx_tensor.h"
#include "formats/source.h"
#include "graph/graph.h"

namespace redshank::formats {

/// A GraphProto that is the value of an attribute.
struct StoredBody {
  std::string_view name;
  std::string_view bytes;
  const Frame* frame;
};

/// A node whose edges are still names. An empty name is an absent input or output.
struct StoredNode {
  Node node;
  std::string_view overload{};
  std::vector<std::string_view> inputs{};
  std::vector<std::string_view> outputs{};
  std::vector<StoredAttribute> attributes{};
  std::vector<StoredBody> bodies{};

  /// Like Node::label().
  [[nodiscard]] std::string label() const;
};

/// Reads a NodeProto, but for the values of its attributes. One that refers to an attribute of the
/// frame is replaced by that, or is left out with it.
StoredNode read_node(std::string_view bytes, const Frame& frame);

/// Gives the node its attributes. Those that are graphs are null, and are listed in `bodies`.
/// `constants` is how a Constant holds its tensor.
void read_attributes(StoredNode& stored, Source& source, Ownership constants);

/// Gives a new frame the attributes of the node that calls it, and its function's defaults.
void bind_arguments(const StoredNode& call, Frame& frame);

/// The value of a Constant node.
Tensor constant_value(const StoredNode& constant);

}  // namespace redshank::formats
