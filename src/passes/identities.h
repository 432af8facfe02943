// Telling when two constants, or two nodes, are the same.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.h"

namespace redshank::passes {

/// Bytes that are equal for two nodes of one graph and one opset only if they compute the same.
std::string signature(const Node& node);

/// Numbers a model's constants for Edge::identity. The branches of a merged decoder read the same
/// weights and derive the same constants from them, and so come to share what is packed.
class Identities {
 public:
  /// Gives a constant its identity, if it has none.
  void assign(Edge& constant);

  /// Gives identities to the results of a node that has been folded.
  void derive(const Node& folded);

 private:
  Index intern(std::string key);

  std::unordered_map<std::string, Index> known_;
  Index count_ = 0;
};

}  // namespace redshank::passes
