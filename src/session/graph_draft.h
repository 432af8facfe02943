#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "redshank/compute.h"

namespace redshank {

/// A graph that is being put together in memory. It is what lies behind a GraphBuilder.
class GraphDraft {
 public:
  GraphDraft();

  GraphValue add_input(ValueInfo declaration);

  /// Shares `value`, which must never change. Without a name, it is given one for messages.
  GraphValue add_constant(Tensor value, std::string name = {});

  /// Takes a node from make_node(), and returns its outputs.
  std::vector<GraphValue> add_node(Node node, std::span<const GraphValue> inputs);

  void add_output(std::string name, GraphValue value);

  [[nodiscard]] Session build(const SessionOptions& options) const;

 private:
  GraphValue handle_for(Edge* edge);

  /// Null for a value that is left out. Errors read on from the name of what uses it.
  [[nodiscard]] Edge* edge_of(GraphValue value) const;

  void claim_name(std::string_view role, const std::string& name);

  std::uint64_t identity_;
  Graph graph_;
  std::vector<Edge*> edges_;  // by the index of their GraphValue
  std::vector<ValueInfo> inputs_;
  std::vector<ValueInfo> outputs_;
  std::set<std::string> names_;  // of both
  std::size_t constant_bytes_ = 0;
};

}  // namespace redshank
