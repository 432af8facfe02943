#include "session/graph_draft.h"

#include <atomic>

#include "formats/onnx_types.h"
#include "formats/plain_tensor.h"
#include "graph/copy.h"
#include "ops/instance.h"
#include "session/state.h"
#include "value/tensor.h"

namespace redshank {
namespace {

// Unlike an address, a number is never used again.
std::atomic<std::uint64_t> last_identity = 0;

void check_containers(const ValueInfo& input) {
  using enum Container::Kind;
  for (const Container& container : input.containers) {
    if ((container.kind == Map || container.kind == Sparse) &&
        &container != &input.containers.back()) {
      fail(ErrorCode::InvalidArgument,
           "Input '{}' has a container within a map or a sparse tensor, which hold only elements.",
           input.name);
    }
    if (container.kind == Map &&
        !TypeSet{kIntegers, ElementType::String}.contains(container.key_type)) {
      fail(ErrorCode::InvalidArgument, "The keys of input '{}' must be integers or strings.",
           input.name);
    }
  }
}

void check_declaration(const ValueInfo& input) {
  if (!kAllTypes.contains(input.type))
    fail(ErrorCode::InvalidArgument, "Input '{}' needs an element type.", input.name);
  check_containers(input);
  if (!input.shape) return;

  formats::check_rank(input.name, input.shape->size());
  for (const Dimension& dimension : *input.shape) {
    if (dimension.size.value_or(0) >= 0) continue;
    fail(ErrorCode::InvalidArgument,
         "Input '{}' cannot have an axis of {}. Give no size for one that may vary.", input.name,
         dimension.size.value_or(0));
  }
}

}  // namespace

GraphDraft::GraphDraft() : identity_(++last_identity) {}

GraphValue GraphDraft::add_input(ValueInfo declaration) {
  check_declaration(declaration);
  claim_name("input", declaration.name);

  const ValueInfo& input = inputs_.emplace_back(std::move(declaration));
  return handle_for(graph_.add_input(input.name, ValueType{input.type, input.containers},
                                     formats::checked_shape(input)));
}

GraphValue GraphDraft::add_constant(Tensor value, std::string name) {
  if (name.empty()) name = text("constant {}", edges_.size());
  constant_bytes_ += footprint(value).size();
  return handle_for(graph_.add_constant(std::move(name), std::move(value)));
}

std::vector<GraphValue> GraphDraft::add_node(Node node, std::span<const GraphValue> inputs) {
  ops::on_behalf_of(node, [&] {
    for (const GraphValue input : inputs) node.inputs.push_back(edge_of(input));
  });
  while (!node.inputs.empty() && node.inputs.back() == nullptr) node.inputs.pop_back();

  // Messages tell nodes apart by their order, and call a value after the node that makes it.
  node.name = text("{}_{}", node.op_type, graph_.nodes().size());
  std::vector<GraphValue> outputs;
  for (Edge*& output : node.outputs) {
    output =
        graph_.add_edge(outputs.empty() ? node.name : text("{}:{}", node.name, outputs.size()));
    outputs.push_back(handle_for(output));
  }
  graph_.add_node(std::move(node));
  return outputs;
}

void GraphDraft::add_output(std::string name, GraphValue value) {
  if (value.builder_ != identity_)
    fail(ErrorCode::InvalidArgument, "Output '{}' is not a value of this builder.", name);
  claim_name("output", name);

  graph_.add_output(edge_of(value));
  outputs_.push_back({std::move(name)});
}

Session GraphDraft::build(const SessionOptions& options) const {
  if (outputs_.empty()) fail(ErrorCode::InvalidArgument, "The graph needs at least one output.");

  return SessionState::open(options, [this] {
    formats::Model model;
    model.graph = copy_of(graph_);
    model.inputs = inputs_;
    model.outputs = outputs_;
    model.constant_bytes = constant_bytes_;
    return model;
  });
}

GraphValue GraphDraft::handle_for(Edge* edge) {
  edges_.push_back(edge);
  return {identity_, edges_.size() - 1};
}

Edge* GraphDraft::edge_of(GraphValue value) const {
  if (value.builder_ == GraphValue().builder_) return nullptr;
  if (value.builder_ != identity_)
    fail(ErrorCode::InvalidArgument, "cannot read a value of another builder.");
  return edges_[value.index_];
}

void GraphDraft::claim_name(std::string_view role, const std::string& name) {
  if (name.empty()) fail(ErrorCode::InvalidArgument, "An {} needs a name.", role);
  if (!names_.insert(name).second) {
    fail(ErrorCode::InvalidArgument, "The graph already has an input or an output called '{}'.",
         name);
  }
}

}  // namespace redshank
