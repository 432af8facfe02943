#include "formats/onnx_graph.h"

#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/onnx_fields.h"
#include "formats/onnx_node.h"
#include "formats/onnx_sparse.h"
#include "formats/onnx_tensor.h"
#include "formats/onnx_types.h"
#include "formats/protobuf.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

/// The shape that every run will check an input against.
std::optional<Shape> checked_shape(const ValueInfo& input) {
  // ONNX Runtime lets a declared scalar have any shape, and programs do feed it one of shape (1).
  if (!input.shape || input.shape->empty()) return std::nullopt;

  Shape shape;
  for (const Dimension& dimension : *input.shape) {
    shape.push_back(dimension.size ? Dim(*dimension.size) : Dim::unknown());
  }
  return shape;
}

class GraphReader {
 public:
  GraphReader(const Opsets& opsets, Source& source, Model& model)
      : opsets_(opsets), source_(source), model_(model), graph_(model.graph) {}

  void read(std::string_view bytes);

 private:
  static constexpr std::size_t kNoNode = SIZE_MAX;

  struct Definition {
    Edge* edge;
    std::size_t node = kNoNode;  // the index in nodes_ of its producer
    bool is_initializer = false;
  };

  Definition& define(std::string_view name, Edge* edge);
  Definition& define_constant(std::string_view name, Tensor value);
  void define_input(std::string_view bytes);
  void define_node(std::string_view bytes);
  void add_output(std::string_view bytes);
  [[nodiscard]] Index opset_of(const StoredNode& stored) const;

  void add_nodes_in_order();

  const Opsets& opsets_;
  Source& source_;
  Model& model_;
  Graph& graph_;

  std::unordered_map<std::string_view, Definition> definitions_;
  std::vector<StoredNode> nodes_;
};

void GraphReader::read(std::string_view bytes) {
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> nodes;
  std::vector<std::string_view> outputs;
  ModelMetadata& metadata = model_.metadata;

  for (Message message = message_in(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_field(GraphProto::kName): metadata.graph_name = get_bytes(message); break;
      case bytes_field(GraphProto::kDocString):
        metadata.graph_description = get_bytes(message);
        break;
      case bytes_field(GraphProto::kInput): inputs.push_back(get_bytes(message)); break;
      case bytes_field(GraphProto::kNode): nodes.push_back(get_bytes(message)); break;
      case bytes_field(GraphProto::kOutput): outputs.push_back(get_bytes(message)); break;
      case bytes_field(GraphProto::kInitializer): {
        StoredTensor tensor = read_tensor(get_bytes(message), source_, Ownership::ViewIfLarge);
        define_constant(tensor.name, std::move(tensor.value)).is_initializer = true;
        break;
      }
      case bytes_field(GraphProto::kSparseInitializer): {
        StoredTensor tensor = read_sparse_tensor(get_bytes(message), source_);
        define_constant(tensor.name, std::move(tensor.value)).is_initializer = true;
        break;
      }
      default: message.skip();
    }
  }

  definitions_.reserve(definitions_.size() + inputs.size() + nodes.size());
  nodes_.reserve(nodes.size());
  for (const std::string_view input : inputs) define_input(input);
  for (const std::string_view node : nodes) define_node(node);
  add_nodes_in_order();
  for (const std::string_view output : outputs) add_output(output);

  graph_.drop_unused_constants();
}

GraphReader::Definition& GraphReader::define(std::string_view name, Edge* edge) {
  if (name.empty())
    fail(ErrorCode::InvalidGraph, "The graph has an input or a weight with no name.");
  const auto [position, is_new] = definitions_.try_emplace(name, Definition{edge});
  if (!is_new) fail(ErrorCode::InvalidGraph, "The graph defines '{}' twice.", name);
  return position->second;
}

GraphReader::Definition& GraphReader::define_constant(std::string_view name, Tensor value) {
  model_.constant_bytes += footprint(value).size();
  return define(name, graph_.add_constant(std::string(name), std::move(value)));
}

void GraphReader::define_input(std::string_view bytes) {
  // Old exporters list every weight as an input too.
  const std::string_view name = find_bytes(bytes, ValueInfoProto::kName);
  const auto known = definitions_.find(name);
  if (known != definitions_.end() && known->second.is_initializer) return;

  ValueInfo input = read_declaration(bytes);
  if (input.type == ElementType::Undefined) {
    fail(ErrorCode::InvalidGraph, "The input '{}' has no type.", name);
  }
  define(name, graph_.add_input(input.name, ValueType{input.type, input.containers},
                                checked_shape(input)));
  model_.inputs.push_back(std::move(input));
}

Index GraphReader::opset_of(const StoredNode& stored) const {
  const std::string& domain = stored.node.domain;
  if (domain == kInternalDomain) {
    fail(ErrorCode::InvalidGraph, "{} is in the domain '{}', which is for Redshank's own use.",
         stored.label(), domain);
  }

  const auto opset = opsets_.find(domain);
  if (opset == opsets_.end() || opset->second < 1) {
    fail(ErrorCode::InvalidGraph,
         "{} is in the domain '{}', of which the model imports no version.", stored.label(),
         domain.empty() ? "ai.onnx" : domain);
  }
  return opset->second;
}

void GraphReader::define_node(std::string_view bytes) {
  StoredNode stored = read_node(bytes, source_);
  stored.node.opset = opset_of(stored);

  if (stored.node.is("Constant")) {
    Tensor value = constant_value(stored);
    define_constant(stored.outputs[0], std::move(value));
    return;
  }

  for (const std::string_view name : stored.outputs) {
    Edge* const edge = name.empty() ? nullptr : graph_.add_edge(std::string(name));
    if (edge != nullptr) define(name, edge).node = nodes_.size();
    stored.node.outputs.push_back(edge);
  }
  nodes_.push_back(std::move(stored));
}

/// A depth-first search that resolves each node's inputs in turn, and so leaves the nodes of a
/// sorted file in their order. Its stack is explicit because a graph may be very deep.
void GraphReader::add_nodes_in_order() {
  enum class Mark { Waiting, Open, Added };
  std::vector<Mark> marks(nodes_.size(), Mark::Waiting);
  std::vector<std::size_t> stack;

  for (std::size_t root = 0; root < nodes_.size(); ++root) {
    if (marks[root] == Mark::Waiting) stack.push_back(root);

    while (!stack.empty()) {
      StoredNode& stored = nodes_[stack.back()];
      std::vector<Edge*>& resolved = stored.node.inputs;
      marks[stack.back()] = Mark::Open;

      if (resolved.size() == stored.inputs.size()) {
        graph_.add_node(std::move(stored.node));
        marks[stack.back()] = Mark::Added;
        stack.pop_back();
        continue;
      }

      const std::string_view name = stored.inputs[resolved.size()];
      if (name.empty()) {
        resolved.push_back(nullptr);
        continue;
      }

      const auto found = definitions_.find(name);
      if (found == definitions_.end()) {
        fail(ErrorCode::InvalidGraph, "{} reads '{}', which nothing in the graph defines.",
             stored.label(), name);
      }
      resolved.push_back(found->second.edge);

      const std::size_t producer = found->second.node;
      if (producer == kNoNode || marks[producer] == Mark::Added) continue;
      if (marks[producer] == Mark::Open) {
        fail(ErrorCode::InvalidGraph, "The graph has a cycle: {} reads '{}', which depends on it.",
             stored.label(), name);
      }
      stack.push_back(producer);
    }
  }
}

void GraphReader::add_output(std::string_view bytes) {
  ValueInfo output = read_declaration(bytes);
  const auto found = definitions_.find(output.name);
  if (found == definitions_.end()) {
    fail(ErrorCode::InvalidGraph, "Nothing in the graph defines its output '{}'.", output.name);
  }

  graph_.add_output(found->second.edge);
  model_.outputs.push_back(std::move(output));
}

}  // namespace

void read_graph(std::string_view bytes, const Opsets& opsets, Source& source, Model& model) {
  GraphReader(opsets, source, model).read(bytes);
}

}  // namespace redshank::formats
