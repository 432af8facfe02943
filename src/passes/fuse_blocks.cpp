// The blocks that mobile networks are made of, after each convolution has its epilogue.

#include "compute/depthwise_chain.h"
#include "ops/chain.h"
#include "ops/epilogue.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

using ops::kBiasInput;
using ops::kResidualInput;

/// The elements in one image of a batch, or zero unless it is two-dimensional and of known size.
Index image_size(const Edge* edge) {
  if (!edge->shape || edge->shape->size() != 4) return 0;
  const Dim size = product(edge->shape->slice(1));
  return size.is_number() ? size.number() : 0;
}

/// The weights of a convolution between images of known size, if they are constants.
std::span<const Index> weights_of(const Node* node) {
  if (node == nullptr || !node->is_internal("Conv") || image_size(node->inputs[0]) == 0 ||
      image_size(node->output()) == 0) {
    return {};
  }
  const Tensor& weights = node->inputs[1]->constant;
  return weights ? weights.shape() : std::span<const Index>{};
}

/// A convolution's weights in float32. Beside the large images of these blocks they are few, so
/// keeping them narrow would save little.
Edge* wide_weights(Rewriter& rewriter, Node& convolution) {
  Edge* const weights = convolution.inputs[1];
  if (weights->type == ElementType::Float32) return weights;
  Edge* const wide = rewriter.emit(convolution, cast_node(weights, ElementType::Float32));
  rewriter.fold(*wide->producer, Folding::Everything);
  return wide;
}

bool is_pointwise(const Node* node) {
  const std::span<const Index> weights = weights_of(node);
  return !weights.empty() && weights[2] == 1 && weights[3] == 1 &&
         node->attributes.get<Index>("group", 1) == 1 && all_are(*node, "strides", 1) &&
         all_are(*node, "pads", 0);
}

bool is_depthwise(const Node* node) {
  const std::span<const Index> weights = weights_of(node);
  return !weights.empty() && weights[1] == 1 &&
         node->attributes.get<Index>("group", 1) == weights[0] && all_are(*node, "dilations", 1);
}

/// Squeeze-and-excite scales each channel of an image, which a pointwise convolution then mixes.
/// Scaling the weights instead comes to the same, and they are far fewer than the pixels of a large
/// image.
bool excite_weights(Rewriter& rewriter, Node& node) {
  const Node* const scaling = is_pointwise(&node) ? sole_producer(node.inputs[0], "Mul") : nullptr;
  if (scaling == nullptr) return false;

  // The weights are passed over twice, since they must then be packed at every run.
  const std::span<const Index> weights = weights_of(&node);
  if (4 * weights[0] * weights[1] > image_size(node.inputs[0])) return false;

  for (const std::size_t i : {0, 1}) {
    Edge* const gate = scaling->inputs[1 - i];
    if (gate->shape != Shape{1, weights[1], 1, 1} ||
        !same_shape(scaling->inputs[i], node.inputs[0]))
      continue;
    Node excited = node;
    excited.inputs[0] = scaling->inputs[i];
    excited.inputs[1] =
        rewriter.emit(node, {.op_type = "Mul", .inputs = {wide_weights(rewriter, node), gate}});
    rewriter.replace(node, std::move(excited));
    return true;
  }
  return false;
}

void add_stage(Rewriter& rewriter, Node& chain, const ops::ChainStage& stage, Node& pointwise) {
  chain.inputs[stage.weights] = wide_weights(rewriter, pointwise);
  chain.inputs[stage.bias] = pointwise.input(kBiasInput);
  ops::write_epilogue(chain, ops::read_epilogue(pointwise), stage.prefix);
}

bool is_worth_keeping_in_cache(const Edge* edge) {
  return edge->sole_consumer() != nullptr && compute::DepthwiseChain::pays(image_size(edge));
}

bool chain_depthwise(Rewriter& rewriter, Node& node) {
  if (!is_depthwise(&node) || node.input(kResidualInput) != nullptr) return false;

  Node* expand = node.inputs[0]->producer;
  if (!is_pointwise(expand) || expand->input(kResidualInput) != nullptr ||
      !is_worth_keeping_in_cache(node.inputs[0])) {
    expand = nullptr;
  }
  Node* project = node.output()->sole_consumer();
  if (!is_pointwise(project) || project->inputs[0] != node.output() ||
      (expand == nullptr && !is_worth_keeping_in_cache(node.output()))) {
    project = nullptr;
  }
  if (expand == nullptr && project == nullptr) return false;

  Node chain = node;
  chain.op_type = "DepthwiseChain";
  chain.inputs.resize(ops::kProjectStage.bias + 1);
  chain.inputs[1] = wide_weights(rewriter, node);
  if (expand != nullptr) {
    chain.inputs[0] = expand->inputs[0];
    add_stage(rewriter, chain, ops::kExpandStage, *expand);
  }
  if (project != nullptr) {
    chain.inputs[kResidualInput] = project->input(kResidualInput);
    add_stage(rewriter, chain, ops::kProjectStage, *project);
  }
  rewriter.replace(project != nullptr ? *project : node, std::move(chain));
  return true;
}

}  // namespace

void fuse_blocks(Rewriter& rewriter) {
  rewriter.apply({{"squeeze-and-excite", excite_weights}, {"depthwise chain", chain_depthwise}});
}

}  // namespace redshank::passes
