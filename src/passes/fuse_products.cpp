// What can be moved into a Linear or a convolution from the nodes around it.

#include <algorithm>
#include <cmath>

#include "ops/epilogue.h"
#include "ops/pointwise.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

using kernels::UnaryKind;
using ops::kBiasInput;
using ops::kResidualInput;

bool is_linear(const Node& node) {
  return node.is_internal("Linear") || node.is_internal("LowBitLinear");
}

/// A product whose result has one use.
struct Product {
  const Node& node;
  kernels::Epilogue epilogue;
  std::size_t channel_axis;
  Index channels;

  [[nodiscard]] bool has_activation() const {
    return epilogue.activation.kind != UnaryKind::Identity;
  }
  [[nodiscard]] bool has_residual() const { return node.input(kResidualInput) != nullptr; }

  /// Whether it is a linear function of its weights and its bias, and those are constants.
  [[nodiscard]] bool is_plain() const {
    const Edge* const bias = node.input(kBiasInput);
    return !has_activation() && !has_residual() && (bias == nullptr || bias->constant);
  }

  /// A copy of the node, with input i set.
  [[nodiscard]] Node with_input(std::size_t i, Edge* edge) const {
    Node copy = node;
    copy.inputs.resize(std::max(copy.inputs.size(), i + 1));
    copy.inputs[i] = edge;
    return copy;
  }
};

std::optional<Product> as_product(const Edge* edge) {
  const Node* const node = edge->producer;
  if (node == nullptr || edge->sole_consumer() == nullptr || !edge->shape) return std::nullopt;
  if (!is_linear(*node) && !node->is_internal("Conv") && !node->is_internal("ConvTranspose"))
    return std::nullopt;

  const std::size_t axis = is_linear(*node) ? edge->shape->size() - 1 : 1;
  const Dim channels = (*edge->shape)[axis];
  if (!channels.is_number()) return std::nullopt;
  return Product{*node, ops::read_epilogue(*node), axis, channels.number()};
}

/// A constant as a vector with an element for each channel, if it varies along no other axis.
Tensor per_channel(const Edge* edge, const Product& product) {
  const std::size_t rank = rank_of(product.node.output()).value_or(0);
  if (!edge->constant || rank_of(edge) > rank) return {};

  const Layout layout = layout_of(edge->constant);
  Index stride = 0;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] == 1) continue;
    if (axis + rank - layout.rank() != product.channel_axis ||
        layout.shape[axis] != product.channels)
      return {};
    stride = layout.strides[axis];
  }
  return view_of(edge->constant, {{product.channels}, {stride}});
}

bool fuse_bias(Rewriter& rewriter, Node& node, const Product& product, Edge* other) {
  const Tensor vector =
      node.is("Add") && product.is_plain() ? per_channel(other, product) : Tensor{};
  if (!vector) return false;

  Edge* bias = rewriter.constant(vector);
  if (Edge* const old = product.node.input(kBiasInput))
    bias = rewriter.emit(node, {.op_type = "Add", .inputs = {old, bias}});
  rewriter.replace(node, product.with_input(kBiasInput, bias));
  return true;
}

bool fuse_scale(Rewriter& rewriter, Node& node, const Product& product, Edge* other) {
  Edge* const weights = product.node.inputs[1];
  const bool transposed = product.node.is_internal("ConvTranspose");
  if (!node.is("Mul") || !product.is_plain() || weights->type != ElementType::Float32 ||
      weights->sole_consumer() == nullptr ||
      (transposed && product.node.attributes.get<Index>("group", 1) != 1)) {
    return false;
  }
  const Tensor vector = per_channel(other, product);
  if (!vector ||
      !std::ranges::all_of(read_numbers(vector), [](double x) { return std::isfinite(x); }))
    return false;

  const std::size_t rank = weights->constant.shape().size();
  const std::size_t axis = product.node.is_internal("Conv") ? 0 : 1;
  Layout along_outputs{Extents(rank, 1), Extents(rank, 0)};
  along_outputs.shape[axis] = product.channels;
  along_outputs.strides[axis] = vector.strides()[0];

  const auto scaled = [&](Edge* edge, const Tensor& factors) {
    return rewriter.emit(node, {.op_type = "Mul", .inputs = {edge, rewriter.constant(factors)}});
  };
  Node fused = product.with_input(1, scaled(weights, view_of(vector, along_outputs)));
  if (fused.input(kBiasInput) != nullptr)
    fused.inputs[kBiasInput] = scaled(fused.inputs[kBiasInput], vector);
  rewriter.replace(node, std::move(fused));
  return true;
}

bool fuse_residual(Rewriter& rewriter, Node& node, const Product& product, Edge* other) {
  if (!node.is("Add") || product.has_residual()) return false;
  const bool fits =
      is_linear(product.node)
          ? other->shape && !other->shape->empty() && other->shape->back() == product.channels
          : product.node.is_internal("Conv") && same_shape(other, product.node.output());
  if (!fits) return false;

  Node fused = product.with_input(kResidualInput, other);
  ops::write_epilogue(fused, {.residual_last = product.has_activation(),
                              .activation = product.epilogue.activation});
  rewriter.replace(node, std::move(fused));
  return true;
}

/// Tries `fuse` with the product on either side.
template <auto fuse>
bool fuse_binary(Rewriter& rewriter, Node& node) {
  if (!node.is("Add") && !node.is("Mul")) return false;
  for (const std::size_t i : {0, 1}) {
    const std::optional<Product> product = as_product(node.inputs[i]);
    if (product && fuse(rewriter, node, *product, node.inputs[1 - i])) return true;
  }
  return false;
}

bool fuse_activation(Rewriter& rewriter, Node& node) {
  const std::optional<Product> product =
      node.input(0) != nullptr ? as_product(node.inputs[0]) : std::nullopt;
  const std::optional<kernels::Unary> function = product ? ops::unary_of(node) : std::nullopt;
  if (!product || !function || product->has_activation()) return false;

  Node fused = product->node;
  ops::write_epilogue(fused, {.activation = *function});
  rewriter.replace(node, std::move(fused));
  return true;
}

/// A border of zeros is what a convolution's own padding is.
bool fuse_padding(Rewriter& rewriter, Node& node) {
  const Node* const pad = node.is_internal("Conv") ? producer(node.inputs[0], "Pad") : nullptr;
  if (pad == nullptr || pad->attributes.get<std::string>("mode", "constant") != "constant" ||
      !pad->inputs[1]->constant || pad->input(3) != nullptr || !node.output()->shape ||
      node.attributes.get<std::string>("auto_pad", "NOTSET") != "NOTSET") {
    return false;
  }
  if (pad->input(2) != nullptr && scalar_beside(pad->inputs[2], pad->inputs[0]) != 0.0F)
    return false;

  constexpr Index kWidestBorder = 64;
  const Extents border = read_integers(pad->inputs[1]->constant);
  const std::size_t rank = border.size() / 2;
  auto pads = node.attributes.get<Integers>("pads", {});
  pads.resize(2 * (rank - 2));
  for (std::size_t i = 0; i < border.size(); ++i) {
    const std::size_t axis = i % rank;
    if (border[i] < 0 || border[i] > (axis < 2 ? 0 : kWidestBorder)) return false;
    if (axis >= 2) pads[i / rank * (rank - 2) + axis - 2] += border[i];
  }

  Node fused = node;
  fused.inputs[0] = pad->inputs[0];
  fused.attributes.set("pads", pads);
  rewriter.replace(node, std::move(fused));
  return true;
}

/// Whether a Linear's weights can lie beside others', whole panel against whole panel.
bool can_merge(const Node& node) {
  if (!node.is_internal("Linear") || node.inputs.size() > kResidualInput || !node.output()->shape)
    return false;
  const Edge* const bias = node.input(kBiasInput);
  return ops::read_epilogue(node).activation.kind == UnaryKind::Identity &&
         (bias == nullptr || bias->constant) && node.inputs[1]->sole_consumer() != nullptr &&
         node.inputs[1]->constant.shape()[1] % 32 == 0;
}

/// Projections of one input, such as queries, keys and values, become one product and views of it.
bool merge_projections(Rewriter& rewriter, Node& node) {
  if (!can_merge(node)) return false;
  Edge* const input = node.inputs[0];
  const Tensor& first = node.inputs[1]->constant;

  // The sweep meets the earliest of them first.
  std::vector<Node*> siblings{&node};
  for (Node* const other : input->consumers) {
    if (other != &node && can_merge(*other) && other->inputs[0] == input &&
        other->inputs[1]->type == first.type() &&
        other->inputs[1]->constant.shape()[0] == first.shape()[0]) {
      siblings.push_back(other);
    }
  }
  if (siblings.size() < 2) return false;

  Node merged{.op_type = "Linear",
              .domain = node.domain,
              .inputs = {input, node.inputs[1], nullptr, nullptr}};
  Node biases{.op_type = "Concat", .attributes = {{"axis", Index{0}}}};
  Node split{.op_type = "Split", .name = node.name, .attributes = {{"axis", Index{-1}}}};
  Extents widths;
  for (const Node* const sibling : siblings) {
    widths.push_back(sibling->inputs[1]->constant.shape()[1]);
    if (sibling != &node) merged.inputs.push_back(sibling->inputs[1]);
    Edge* const bias = sibling->input(kBiasInput);
    biases.inputs.push_back(
        bias != nullptr ? bias
                        : rewriter.constant(view_of(scalar_of(0.0F), {{widths.back()}, {0}})));
    split.outputs.push_back(sibling->output());
  }

  merged.inputs[kBiasInput] = rewriter.emit(node, std::move(biases));
  split.inputs = {rewriter.emit(node, std::move(merged)), rewriter.integers(widths)};
  rewriter.graph.add_node(std::move(split), &node);
  for (Node* const sibling : siblings) rewriter.remove(*sibling);
  return true;
}

}  // namespace

void fuse_products(Rewriter& rewriter) {
  rewriter.apply({{"padding", fuse_padding},
                  {"bias", fuse_binary<fuse_bias>},
                  {"scale", fuse_binary<fuse_scale>},
                  {"residual", fuse_binary<fuse_residual>},
                  {"activation", fuse_activation}});
  rewriter.apply({{"projections of one input", merge_projections}});
}

}  // namespace redshank::passes
