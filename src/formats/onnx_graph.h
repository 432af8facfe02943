// A GraphProto: its parts, and the model's own graph.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "formats/document.h"
#include "formats/model.h"
#include "formats/onnx_scope.h"

namespace redshank::formats {

/// A GraphProto whose initializers have been read, and whose other parts are still messages.
struct StoredGraph {
  std::string_view bytes;
  std::vector<StoredTensor> initializers;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> outputs;
  std::list<std::string> chosen_outputs;  // what `outputs` views, if they are not the file's
};

StoredGraph read_parts(std::string_view bytes, const Reading& reading);

/// The outermost graph of a model, and what it is read with.
struct MainGraph {
  std::string_view bytes;
  Index ir_version = 0;
  Opsets opsets;
  Functions functions;
};

/// Reads it into `model`.
void read_graph(const MainGraph& main, Source& source, Model& model);

/// The same for a document, whose graph takes the initializers that a run may replace as inputs.
void read_graph(const MainGraph& main, Source& source, Document& document);

}  // namespace redshank::formats
