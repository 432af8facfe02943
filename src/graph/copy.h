#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

#include "graph/graph.h"

namespace redshank {

/// Which edge of one graph stands for each edge of another, as nodes are copied between them.
class EdgeCopies {
 public:
  /// `make` gives the copy of an edge that has none yet.
  explicit EdgeCopies(std::function<Edge*(const Edge&)> make) : make_(std::move(make)) {}

  /// Makes edges in `graph` that have only the originals' names, constants and identities.
  explicit EdgeCopies(Graph& graph);

  void set(const Edge* original, Edge* copy) { copies_[original] = copy; }

  /// Null for null.
  Edge* of(const Edge* original);

  /// The same node between the copies of its edges. It is in no graph yet.
  Node of(Node original);

 private:
  std::function<Edge*(const Edge&)> make_;
  std::unordered_map<const Edge*, Edge*> copies_{{nullptr, nullptr}};
};

/// A copy of a graph that has not been compiled. The two share their constants and bodies, which
/// passes replace rather than change.
Graph copy_of(const Graph& original);

}  // namespace redshank
