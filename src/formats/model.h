#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "graph/graph.h"
#include "redshank/description.h"

namespace redshank::formats {

/// A second copy of a model's graph, which takes the initializers that a run may replace as its
/// last inputs. It needs none of the model's files.
struct OverridableGraph {
  Graph graph;
  std::vector<ValueInfo> inputs{};
  std::vector<Value> initializers{};
  std::size_t constant_bytes = 0;
};

/// What inputs and outputs stand for, by name, where the model says.
using Denotations = std::map<std::string, std::string, std::less<>>;

/// What a reader makes of a model's files. Large constants are views of those files.
struct Model {
  Graph graph;

  // As declared, in the order of the graph's.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  ModelMetadata metadata;
  Denotations denotations;

  /// Absent unless a run may replace an initializer.
  std::optional<OverridableGraph> overridable;

  /// The model's own file, unless it came as bytes, and those of its external data.
  std::vector<std::shared_ptr<const MappedFile>> files;

  /// The size of all the constants.
  std::size_t constant_bytes = 0;
};

}  // namespace redshank::formats
