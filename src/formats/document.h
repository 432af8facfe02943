// A model on its way to a file: the graph as its author spelt it, and all that is said about it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/mapped_file.h"
#include "graph/graph.h"
#include "redshank/description.h"

namespace redshank::formats {

/// An input or an output of a graph. If it has no type, the facts of its edge are written instead.
struct Declaration {
  ValueInfo info;
  std::string denotation{};
  std::vector<std::string> axis_denotations{};
  Tensor initializer{};  // of an input that a run need not give

  /// Of a translated input: a file must state its shape, but the graph holds for any other rank.
  bool takes_any_rank = false;
};

/// What a graph shows to the outside, in the order of its edges. Captures are not declared.
struct Interface {
  std::string name{};
  std::vector<Declaration> inputs{};
  std::vector<Declaration> outputs{};
};

/// Its nodes are ONNX's, each of the opset that it states. A capture that no body reads may be
/// null.
struct Document {
  Graph graph;
  Interface interface;
  std::map<Body, Interface> bodies;  // one that is not here is declared by its edges' facts

  /// What is declared of the results of nodes. Only the types and shapes count.
  std::unordered_map<const Edge*, ValueInfo> hints;

  /// The weights that are stored without their zeros.
  std::unordered_set<const Edge*> sparse;

  Index ir_version = 0;
  std::map<std::string, Index> opsets;  // the nodes' other domains are added to these
  ModelMetadata metadata;               // but for the graph's name, which is the interface's
  std::string producer_version;

  bool is_translated = false;  // from another framework's format

  /// If it is: the weights that it uses, as its framework names and stores them.
  std::vector<std::pair<std::string, Tensor>> original_weights;

  /// What the constants may be views of: the model's own file, unless it came as bytes, and then
  /// those of its external data.
  std::vector<std::shared_ptr<const MappedFile>> files;
};

}  // namespace redshank::formats
