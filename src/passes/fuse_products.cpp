// What can be moved into a Linear or a convolution, float or integer, from the nodes around it.

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "compute/quantize.h"
#include "ops/integer.h"
#include "ops/pointwise.h"
#include "passes/codes.h"
#include "passes/lower_low_bit.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

using kernels::UnaryKind;
using ops::kBiasInput;
using ops::kResidualInput;

/// A product whose result is float32, and has one use.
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
};

bool is_linear(const Node& node) {
  return node.is_internal("Linear") || node.is_internal("IntegerLinear") ||
         node.is_internal("LowBitLinear");
}

bool is_convolution(const Node& node) {
  return node.is_internal("Conv") || node.is_internal("IntegerConv");
}

std::optional<Product> as_product(const Edge* edge) {
  const Node* const node = edge->producer;
  if (node == nullptr || edge->sole_consumer() == nullptr || !edge->shape) return std::nullopt;
  if (edge->type != ElementType::Float32 ||
      !(is_linear(*node) || is_convolution(*node) || node->is_internal("ConvTranspose")))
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

/// The same, if every element is finite.
Tensor factors_of(const Edge* edge, const Product& product) {
  Tensor vector = per_channel(edge, product);
  const auto is_finite = [](double x) { return std::isfinite(x); };
  return vector && std::ranges::all_of(read_numbers(vector), is_finite) ? vector : Tensor{};
}

bool fuse_bias(Rewriter& rewriter, Node& node, const Product& product, Edge* other) {
  const Tensor vector =
      node.is("Add") && product.is_plain() ? per_channel(other, product) : Tensor{};
  if (!vector) return false;

  Edge* bias = rewriter.constant(vector);
  if (Edge* const old = product.node.input(kBiasInput))
    bias = rewriter.emit(node, {.op_type = "Add", .inputs = {old, bias}});
  rewriter.replace(node, with_input(product.node, kBiasInput, bias));
  return true;
}

/// A constant factor goes into the weights or, if those are codes, into their scales.
bool fuse_scale(Rewriter& rewriter, Node& node, const Product& product, Edge* other) {
  const Tensor vector =
      node.is("Mul") && product.is_plain() ? factors_of(other, product) : Tensor{};
  if (!vector) return false;
  const auto scaled = [&](Edge* edge, const Tensor& factors) {
    Edge* const constant = rewriter.constant(factors);
    return edge == nullptr ? constant
                           : rewriter.emit(node, {.op_type = "Mul", .inputs = {edge, constant}});
  };

  Node fused = product.node;
  if (is_integer_product(fused)) {
    fused.inputs[ops::kIntegerWScale] = scaled(fused.inputs[ops::kIntegerWScale], vector);
  } else {
    Edge* const weights = fused.inputs[1];
    if (weights->type != ElementType::Float32 || weights->sole_consumer() == nullptr ||
        (fused.is_internal("ConvTranspose") && fused.attributes.get<Index>("group", 1) != 1))
      return false;

    const std::size_t rank = weights->constant.shape().size();
    const std::size_t axis = fused.is_internal("Conv") ? 0 : 1;
    Layout along_outputs{Extents(rank, 1), Extents(rank, 0)};
    along_outputs.shape[axis] = product.channels;
    along_outputs.strides[axis] = vector.strides()[0];
    fused.inputs[1] = scaled(weights, view_of(vector, along_outputs));
  }

  if (fused.input(kBiasInput) != nullptr)
    fused.inputs[kBiasInput] = scaled(fused.inputs[kBiasInput], vector);
  rewriter.replace(node, std::move(fused));
  return true;
}

/// Dynamic quantisation multiplies the sums by a computed scale times the weights' own.
bool fuse_computed_scale(Rewriter& rewriter, Node& node, const Product& product, Edge* other) {
  if (!node.is("Mul") || !is_integer_product(product.node) || !product.is_plain() ||
      product.node.inputs[kBiasInput] != nullptr ||
      product.node.inputs[ops::kIntegerXScale] != nullptr)
    return false;

  Node fused = with_input(product.node, ops::kIntegerXScale, other);
  const Node* const scales = producer(other, "Mul");
  for (std::size_t i = 0; i < 2 && scales != nullptr; ++i) {
    const Tensor vector = factors_of(scales->inputs[i], product);
    if (!vector || !ops::is_single(scales->inputs[1 - i]) ||
        fused.inputs[ops::kIntegerWScale] != nullptr)
      continue;
    fused.inputs[ops::kIntegerXScale] = scales->inputs[1 - i];
    fused.inputs[ops::kIntegerWScale] = rewriter.constant(vector);
  }
  if (!ops::is_single(fused.inputs[ops::kIntegerXScale])) return false;
  rewriter.replace(node, std::move(fused));
  return true;
}

bool fuse_residual(Rewriter& rewriter, Node& node, const Product& product, Edge* other) {
  if (!node.is("Add") || product.has_residual()) return false;
  const bool fits =
      is_linear(product.node)
          ? other->shape && !other->shape->empty() && other->shape->back() == product.channels
          : is_convolution(product.node) && same_shape(other, product.node.output());
  if (!fits) return false;

  Node fused = with_input(product.node, kResidualInput, other);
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

/// The integer product that makes `edge`, if nothing else uses that.
const Node* integer_product(const Edge* edge) {
  const Node* const node = sole_producer(edge);
  return node != nullptr && is_integer_product(*node) ? node : nullptr;
}

/// An integer product can give its sums as floats, and its floats as codes.
bool fuse_conversion(Rewriter& rewriter, Node& node) {
  ops::IntegerOutput output;
  if (const std::optional<kernels::ByteCoding> coding = quantization_of(node)) {
    output = {node.output()->type, coding->scale, coding->zero_point};
  } else if (node.is("Cast") && node.inputs[0]->type == ElementType::Int32 &&
             node.output()->type == ElementType::Float32) {
    output = {ElementType::Float32};
  } else {
    return false;
  }
  const Node* const product = integer_product(node.inputs[0]);
  if (product == nullptr) return false;

  Node fused = *product;
  ops::write_integer_output(fused, output);
  rewriter.replace(node, std::move(fused));
  return true;
}

/// A quantised Gemm is between two reshapes, the second of which hides its activation or residual.
bool reshape_first(Rewriter& rewriter, Node& node) {
  const std::optional<Product> product =
      node.is("Reshape") ? as_product(node.inputs[0]) : std::nullopt;
  if (!product || !product->node.is_internal("IntegerLinear") || product->has_residual())
    return false;

  // The rows must be known to suit the weights, or another shape could hide that they do not.
  Edge* const x = product->node.inputs[0];
  const Shape weights = to_shape(product->node.inputs[1]->constant.shape());
  if (!x->shape || x->shape->back() != weights[0]) return false;
  Edge* const rows = reshape_rows(rewriter, node, x, weights);
  if (rows == nullptr) return false;
  rewriter.replace(node, with_input(product->node, 0, rows));
  return true;
}

/// With symmetric codes, quantisers leave a Relu between two pairs of the same coding.
bool fuse_code_clamp(Rewriter& rewriter, Node& node) {
  const Node* const product =
      node.is_internal("Lookup") ? integer_product(node.inputs[0]) : nullptr;
  const auto limits = product != nullptr ? as_code_clamp(node) : std::nullopt;
  if (!limits || ops::read_epilogue(*product).activation.kind != UnaryKind::Identity) return false;

  const ops::IntegerOutput output = ops::read_integer_output(*product);
  const kernels::ByteCoding coding{output.scale, static_cast<std::int32_t>(output.zero_point)};
  Node fused = *product;
  ops::write_epilogue(fused,
                      {.activation = {UnaryKind::Clamp, compute::decode(limits->first, coding),
                                      compute::decode(limits->second, coding)}});
  rewriter.replace(node, std::move(fused));
  return true;
}

/// Whether a Pad adds what a convolution of its result takes for zero.
bool pads_with_zero(const Node& pad, const Node& convolution) {
  const Edge* const value = pad.input(2);
  if (!is_integer_product(convolution))
    return value == nullptr || scalar_beside(value, pad.inputs[0]) == 0.0F;

  const std::optional<Index> zero = known_zero_point(convolution.inputs[ops::kIntegerXZeroPoint]);
  return zero && (value == nullptr || value->type == pad.output()->type) &&
         known_zero_point(value) == zero;
}

/// A border of zeros is what a convolution's own padding is.
bool fuse_padding(Rewriter& rewriter, Node& node) {
  const Node* const pad = is_convolution(node) ? producer(node.inputs[0], "Pad") : nullptr;
  if (pad == nullptr || pad->attributes.get<std::string>("mode", "constant") != "constant" ||
      !pad->inputs[1]->constant || pad->input(3) != nullptr || !node.output()->shape ||
      node.attributes.get<std::string>("auto_pad", "NOTSET") != "NOTSET") {
    return false;
  }
  if (!pads_with_zero(*pad, node)) return false;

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

Index width_of(const Node& linear) {
  return linear.is_internal("LowBitLinear") ? linear.attributes.get<Integers>("widths")[0]
                                            : linear.inputs[1]->constant.shape()[1];
}

/// Whether a product's weights can lie beside others'. All but integer ones go panel against panel.
bool can_merge(const Node& node) {
  if (!is_linear(node) || node.output()->type != ElementType::Float32 || !node.output()->shape ||
      node.input(kResidualInput) != nullptr ||
      (node.is_internal("Linear") && node.inputs.size() > kResidualInput) ||
      (!node.is_internal("IntegerLinear") && width_of(node) % 32 != 0))
    return false;
  const Edge* const bias = node.input(kBiasInput);
  return ops::read_epilogue(node).activation.kind == UnaryKind::Identity &&
         (bias == nullptr || bias->constant) && node.inputs[1]->sole_consumer() != nullptr;
}

/// Whether two such products read the same numbers, by weights of one type and depth.
bool are_siblings(const Node& a, const Node& b) {
  if (a.is_internal("LowBitLinear") || b.is_internal("LowBitLinear"))
    return a.inputs[0] == b.inputs[0] && have_like_codes(a, b);

  const Tensor& first = a.inputs[1]->constant;
  const Tensor& second = b.inputs[1]->constant;
  const auto share = [&](std::size_t i) { return a.input(i) == b.input(i); };
  return share(0) && share(ops::kIntegerXZeroPoint) && share(ops::kIntegerXScale) &&
         first.type() == second.type() && first.shape()[0] == second.shape()[0];
}

/// Input i of each sibling, end to end, with an element for each column. `absent` stands for one
/// that is left out.
Edge* join_vectors(Rewriter& rewriter, std::span<Node* const> siblings, std::size_t i,
                   const Tensor& absent) {
  if (std::ranges::none_of(siblings, [&](const Node* node) { return node->input(i) != nullptr; }))
    return nullptr;

  Node concat{.op_type = "Concat", .attributes = {{"axis", Index{0}}}};
  for (const Node* const sibling : siblings) {
    Edge* const given = sibling->input(i);
    const Tensor& vector = given != nullptr ? given->constant : absent;
    concat.inputs.push_back(given != nullptr && given->shape == Shape{width_of(*sibling)}
                                ? given
                                : rewriter.constant(view_of(vector, {{width_of(*sibling)}, {0}})));
  }
  return rewriter.emit(*siblings[0], std::move(concat));
}

/// One product, whose columns are those of all the siblings.
Node side_by_side(Rewriter& rewriter, std::span<Node* const> siblings) {
  Node merged = *siblings[0];
  merged.inputs.resize(std::max(merged.inputs.size(), kResidualInput + 1));
  const auto join = [&](std::size_t i, const Tensor& absent) {
    merged.inputs[i] = join_vectors(rewriter, siblings, i, absent);
  };
  join(kBiasInput, scalar_of(0.0F));

  if (merged.is_internal("LowBitLinear")) {
    for (const Node* const sibling : siblings.subspan(1)) append_codes(merged, *sibling);
    return merged;
  }

  std::vector<Edge*> weights;
  for (const Node* const sibling : siblings) weights.push_back(sibling->inputs[1]);
  if (merged.is_internal("Linear")) {
    merged.inputs.insert(merged.inputs.end(), weights.begin() + 1, weights.end());
    return merged;
  }

  join(ops::kIntegerWZeroPoint, weights[0]->type == ElementType::Int8 ? scalar_of(std::int8_t{0})
                                                                      : scalar_of(std::uint8_t{0}));
  join(ops::kIntegerWScale, scalar_of(1.0F));
  join(ops::kIntegerBias, scalar_of(std::int32_t{0}));
  merged.inputs[1] = rewriter.emit(
      *siblings[0], {.op_type = "Concat", .attributes = {{"axis", Index{1}}}, .inputs = weights});
  return merged;
}

/// Projections of one input, such as queries, keys and values, become one product and views of it.
bool merge_projections(Rewriter& rewriter, Node& node) {
  if (!can_merge(node)) return false;

  // The sweep meets the earliest of them first.
  std::vector<Node*> siblings{&node};
  std::unordered_set<const Node*> seen{&node};
  for (Node* const other : node.inputs[0]->consumers) {
    if (can_merge(*other) && are_siblings(node, *other) && seen.insert(other).second)
      siblings.push_back(other);
  }
  if (siblings.size() < 2) return false;

  Node split{.op_type = "Split", .name = node.name, .attributes = {{"axis", Index{-1}}}};
  Extents widths;
  for (const Node* const sibling : siblings) {
    widths.push_back(width_of(*sibling));
    split.outputs.push_back(sibling->output());
  }

  split.inputs = {rewriter.emit(node, side_by_side(rewriter, siblings)), rewriter.integers(widths)};
  rewriter.graph.add_node(std::move(split), &node);
  for (Node* const sibling : siblings) rewriter.remove(*sibling);
  return true;
}

}  // namespace

void fuse_products(Rewriter& rewriter) {
  rewriter.apply({{"padding", fuse_padding},
                  {"bias", fuse_binary<fuse_bias>},
                  {"scale", fuse_binary<fuse_scale>},
                  {"computed scale", fuse_binary<fuse_computed_scale>},
                  {"residual", fuse_binary<fuse_residual>},
                  {"activation", fuse_activation},
                  {"conversion of sums", fuse_conversion},
                  {"reshape before integer product", reshape_first},
                  {"clamp of codes", fuse_code_clamp}});
  rewriter.apply({{"projections of one input", merge_projections}});
}

}  // namespace redshank::passes
