#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "graph/graph.h"
#include "redshank/description.h"

namespace redshank::formats {

/// What a reader makes of a model's files. Large constants are views of those files.
struct Model {
  Graph graph;

  // As declared, in the order of the graph's.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  ModelMetadata metadata;

  /// The model's own file, unless it came as bytes, and those of its external data.
  std::vector<std::shared_ptr<const MappedFile>> files;

  /// The size of all the constants.
  std::size_t constant_bytes = 0;
};

}  // namespace redshank::formats
