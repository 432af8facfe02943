#include "redshank/compute.h"
#include "session/graph_draft.h"
#include "session/operator_spec.h"

namespace redshank {

GraphBuilder::GraphBuilder() : draft_(std::make_unique<GraphDraft>()) {}
GraphBuilder::GraphBuilder(GraphBuilder&& other) noexcept = default;
GraphBuilder& GraphBuilder::operator=(GraphBuilder&& other) noexcept = default;
GraphBuilder::~GraphBuilder() = default;

GraphValue GraphBuilder::input(ValueInfo declaration) {
  return draft_->add_input(std::move(declaration));
}

GraphValue GraphBuilder::constant(const Tensor& value) {
  return draft_->add_constant(copy_constant(value));
}

GraphValue GraphBuilder::node(const OperatorSpec& spec, const std::vector<GraphValue>& inputs) {
  return node_outputs(spec, inputs).front();
}

std::vector<GraphValue> GraphBuilder::node_outputs(const OperatorSpec& spec,
                                                   const std::vector<GraphValue>& inputs) {
  return draft_->add_node(make_node(spec), inputs);
}

void GraphBuilder::output(std::string name, GraphValue value) {
  draft_->add_output(std::move(name), value);
}

Session GraphBuilder::build(const SessionOptions& options) const { return draft_->build(options); }

}  // namespace redshank
