// Activations and normalisations, recognised from the arithmetic that exporters spell them in.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/pointwise.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "passes/widen.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

using kernels::Unary;
using kernels::UnaryKind;

std::optional<Unary> function_making(const Edge* edge) {
  return edge->producer != nullptr ? ops::unary_of(*edge->producer) : std::nullopt;
}

/// What `edge` is the given function of, or null.
Edge* argument_of(const Edge* edge, UnaryKind kind) {
  const std::optional<Unary> function = function_making(edge);
  return function && function->kind == kind ? edge->producer->inputs[0] : nullptr;
}

/// A cubic in one value, lowest coefficient first.
using Cubic = std::array<double, 4>;

std::optional<Cubic> multiply(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (std::size_t i = 0; i < 4; ++i) {
    for (std::size_t j = 0; j < 4; ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j > 3) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

/// `edge` as a polynomial in `x`, however its sums and products are arranged.
std::optional<Cubic> polynomial_in(const Edge* x, const Edge* edge, int depth = 6) {
  if (edge == x) return Cubic{0, 1};
  if (const std::optional<float> scalar = scalar_beside(edge, x)) return Cubic{*scalar};
  if (argument_of(edge, UnaryKind::Square) == x) return Cubic{0, 0, 1};
  if (argument_of(edge, UnaryKind::Cube) == x) return Cubic{0, 0, 0, 1};

  const Node* const node = edge->producer;
  if (depth == 0 || node == nullptr || !(node->is("Add") || node->is("Mul") || node->is("Div")))
    return std::nullopt;
  std::optional<Cubic> a = polynomial_in(x, node->inputs[0], depth - 1);
  const std::optional<Cubic> b = a ? polynomial_in(x, node->inputs[1], depth - 1) : std::nullopt;
  if (!a || !b) return std::nullopt;

  if (node->is("Mul")) return multiply(*a, *b);
  if (node->is("Div")) return *b == Cubic{(*b)[0]} ? multiply(*a, {1 / (*b)[0]}) : std::nullopt;
  std::ranges::transform(*a, *b, a->begin(), std::plus{});
  return a;
}

/// Whether a product of up to two constants is `exact`, but for `rounding` in each.
struct IsRounded {
  double rounding;

  bool operator()(double product, double exact) const {
    return is_about(product, exact) || std::abs(product - exact) <= 2 * rounding * std::abs(exact);
  }
};

bool is_polynomial(const Edge* x, const Edge* edge, const Cubic& wanted, IsRounded is_rounded) {
  const std::optional<Cubic> found = edge != nullptr ? polynomial_in(x, edge) : std::nullopt;
  return found && std::ranges::equal(*found, wanted, is_rounded);
}

/// The factors of a product, with the scalars among them multiplied out.
struct Factors {
  void add(Edge* edge, int depth) {
    const Node* const node = edge->producer;
    if (const std::optional<WithScalar> scaled = as_scaled(node); scaled && depth > 0) {
      coefficient *= scaled->scalar;
      add(scaled->edge, depth - 1);
    } else if (node != nullptr && node->is("Mul") && depth > 0) {
      add(node->inputs[0], depth - 1);
      add(node->inputs[1], depth - 1);
    } else {
      edges.push_back(edge);
    }
  }

  SmallVector<Edge*> edges;
  double coefficient = 1;
};

/// The function f for which f(x) = coefficient * x * gate.
std::optional<Unary> gated_function(Edge* x, const Edge* gate, double coefficient,
                                    IsRounded is_rounded) {
  if (const std::optional<WithScalar> sum = as_offset(gate->producer)) {
    if (sum->scalar != 1 || coefficient != 0.5) return std::nullopt;
    constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    if (is_polynomial(x, argument_of(sum->edge, UnaryKind::Erf), {0, 1 / std::numbers::sqrt2},
                      is_rounded))
      return Unary{UnaryKind::Gelu};
    if (is_polynomial(x, argument_of(sum->edge, UnaryKind::Tanh), {0, kSlope, 0, 0.044715 * kSlope},
                      is_rounded)) {
      return Unary{UnaryKind::GeluTanh};
    }
    return std::nullopt;
  }

  const std::optional<Unary> function = function_making(gate);
  if (!function) return std::nullopt;
  Edge* const argument = gate->producer->inputs[0];
  const std::optional<Cubic> line = polynomial_in(x, argument);

  if (function->kind == UnaryKind::Clamp && function->alpha == 0 && function->beta == 6 &&
      line == Cubic{3, 1} && is_rounded(coefficient, 1.0 / 6)) {
    return ops::activation_named("HardSwish");
  }
  if (coefficient != 1) return std::nullopt;
  if (function->kind == UnaryKind::Sigmoid && line && *line == Cubic{0, (*line)[1]}) {
    return Unary{UnaryKind::Swish, static_cast<float>((*line)[1])};
  }
  if (function->kind == UnaryKind::HardSigmoid && argument == x)
    return Unary{UnaryKind::HardSwish, function->alpha, function->beta};
  if (function->kind == UnaryKind::Tanh && argument_of(argument, UnaryKind::Softplus) == x)
    return Unary{UnaryKind::Mish};
  return std::nullopt;
}

/// GELU, SiLU, hard swish and Mish: each is its argument times a gate.
bool fuse_gated(Rewriter& rewriter, Node& node) {
  if (!(node.is("Mul") || node.is("Div")) || node.output()->type != ElementType::Float32)
    return false;

  // The argument may itself be a product, so look no deeper than needed.
  for (int depth = 1; depth <= 2; ++depth) {
    Factors factors;
    factors.add(node.output(), depth);
    for (std::size_t i = 0; factors.edges.size() == 2 && i < 2; ++i) {
      Edge* const x = factors.edges[i];
      if (const std::optional<Unary> function = gated_function(
              x, factors.edges[1 - i], factors.coefficient, {constant_rounding(node)})) {
        Node fused = ops::formula_node({1, {{*function}}});
        fused.inputs = {x};
        rewriter.replace(node, std::move(fused));
        return true;
      }
    }
  }
  return false;
}

/// A mean over one axis, which it keeps.
struct Mean {
  Edge* input;
  Index axis;
};

std::optional<Mean> as_mean(const Edge* edge) {
  const Node* const node = producer(edge, "ReduceMean");
  if (node == nullptr || !node->attributes.flag("keepdims", true) || node->input(1) == nullptr)
    return std::nullopt;
  const Tensor& axes = node->inputs[1]->constant;
  const std::optional<Shape>& shape = node->inputs[0]->shape;
  if (!axes || axes.size() != 1 || !shape) return std::nullopt;
  const Index axis = read_integers(axes)[0];
  return Mean{node->inputs[0], axis < 0 ? axis + std::ssize(*shape) : axis};
}

/// What `edge` is the reciprocal of, or null.
Edge* inverted(const Edge* edge) {
  const Node* const division = producer(edge, "Div");
  if (division != nullptr && scalar_beside(division->inputs[0], division->inputs[1]) == 1.0F)
    return division->inputs[1];
  return argument_of(edge, UnaryKind::Reciprocal);
}

bool is_square_of(const Edge* edge, Edge* x) {
  const Node* const product = producer(edge, "Mul");
  return argument_of(edge, UnaryKind::Square) == x ||
         (product != nullptr && product->inputs == std::vector{x, x});
}

/// Replaces `node`, which is x / divisor, if the divisor is sqrt(mean(x^2) + epsilon).
bool normalize(Rewriter& rewriter, Node& node, Edge* x, const Edge* divisor) {
  const Edge* const variance = divisor != nullptr ? argument_of(divisor, UnaryKind::Sqrt) : nullptr;
  const std::optional<WithScalar> sum =
      variance != nullptr ? as_offset(variance->producer) : std::nullopt;
  const std::optional<Mean> mean = sum ? as_mean(sum->edge) : std::nullopt;
  if (!sum || !mean || !is_square_of(mean->input, x) || !x->shape) return false;
  const Shape& shape = *x->shape;
  if (!shape[mean->axis].is_number()) return false;

  const Node* const difference = producer(x, "Sub");
  const std::optional<Mean> centre =
      difference != nullptr ? as_mean(difference->inputs[1]) : std::nullopt;
  const bool centred =
      centre && centre->input == difference->inputs[0] && centre->axis == mean->axis;

  const Tensor ones = view_of(scalar_of(1.0F), {{shape[mean->axis].number()}, {0}});
  Node fused{.op_type = centred ? "LayerNormalization" : "RMSNormalization",
             .attributes = {{"epsilon", sum->scalar}},
             .inputs = {centred ? centre->input : x, rewriter.constant(ones)}};

  // Any other axis is moved to the end and back. Those are views, so no data moves.
  if (mean->axis + 1 != std::ssize(shape)) {
    Integers forth(shape.size());
    std::iota(forth.begin(), forth.end(), 0);
    std::rotate(forth.begin() + mean->axis, forth.begin() + mean->axis + 1, forth.end());
    fused.inputs[0] = rewriter.emit(node, transpose_node(fused.inputs[0], forth));
    Integers back(shape.size());
    for (Index axis = 0; axis < std::ssize(forth); ++axis) back[forth[axis]] = axis;
    fused = transpose_node(rewriter.emit(node, fused), back);
  }
  rewriter.replace(node, std::move(fused));
  return true;
}

bool fuse_normalization(Rewriter& rewriter, Node& node) {
  if (node.is("Div")) return normalize(rewriter, node, node.inputs[0], node.inputs[1]);
  return node.is("Mul") && (normalize(rewriter, node, node.inputs[0], inverted(node.inputs[1])) ||
                            normalize(rewriter, node, node.inputs[1], inverted(node.inputs[0])));
}

/// Moves a constant vector that follows a normalisation of the last axis into its scale or its
/// bias.
bool fuse_affine(Rewriter& rewriter, Node& node) {
  if (!node.is("Mul") && !node.is("Add")) return false;
  for (const std::size_t i : {0, 1}) {
    const Node* norm = sole_producer(node.inputs[i], "LayerNormalization");
    if (norm == nullptr && node.is("Mul")) norm = sole_producer(node.inputs[i], "RMSNormalization");
    if (norm == nullptr || norm->outputs.size() > 1 || norm->input(2) != nullptr) continue;

    Edge* const vector = node.inputs[1 - i];
    const std::optional<Shape>& shape = norm->output()->shape;
    if (!vector->constant || !norm->inputs[1]->constant || !shape ||
        vector->shape != Shape{shape->back()})
      continue;

    Node fused = *norm;
    if (node.is("Add")) {
      fused.inputs = {norm->inputs[0], norm->inputs[1], vector};
    } else {
      fused.inputs[1] =
          rewriter.emit(node, {.op_type = "Mul", .inputs = {norm->inputs[1], vector}});
    }
    rewriter.replace(node, std::move(fused));
    return true;
  }
  return false;
}

/// With constant statistics, a batch normalisation is a product and a sum, which neighbours can
/// absorb.
bool expand_batch_norm(Rewriter& rewriter, Node& node) {
  if (!node.is("BatchNormalization") || node.outputs.size() > 1) return false;
  const std::optional<Shape>& shape = node.inputs[0]->shape;
  if (!shape || shape->size() < 2) return false;
  const auto is_vector = [](const Edge* edge) {
    return edge->constant && edge->type == ElementType::Float32 && rank_of(edge) == 1;
  };
  if (node.inputs[0]->type != ElementType::Float32 ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_vector))
    return false;

  // A product would broadcast what a batch normalisation must refuse.
  if (node.inputs[1]->shape != Shape{(*shape)[1]}) return false;

  // The product and the sum cancel a channel's mean. Past this, too few bits would be left.
  constexpr double kMostCancelled = 256;

  SmallVector<double> scale = read_numbers(node.inputs[1]->constant);
  SmallVector<double> bias = read_numbers(node.inputs[2]->constant);
  const SmallVector<double> mean = read_numbers(node.inputs[3]->constant);
  const SmallVector<double> variance = read_numbers(node.inputs[4]->constant);
  for (std::size_t c = 0; c < scale.size(); ++c) {
    scale[c] /= std::sqrt(variance[c] + node.attributes.get<float>("epsilon", 1e-5F));
    if (std::abs(mean[c] * scale[c]) > kMostCancelled) return false;
    bias[c] -= mean[c] * scale[c];
  }

  Extents per_channel(shape->size() - 1, 1);
  per_channel[0] = std::ssize(scale);
  const auto constant = [&](const SmallVector<double>& values) {
    return rewriter.constant(tensor_of<float>(per_channel, Floats(values.begin(), values.end())));
  };
  Edge* const scaled =
      rewriter.emit(node, {.op_type = "Mul", .inputs = {node.inputs[0], constant(scale)}});
  rewriter.replace(node, {.op_type = "Add", .inputs = {scaled, constant(bias)}});
  return true;
}

}  // namespace

void fuse_functions(Rewriter& rewriter) {
  rewriter.apply({{"gated activation", fuse_gated},
                  {"normalisation", fuse_normalization},
                  {"scale and bias of a normalisation", fuse_affine},
                  {"batch normalisation", expand_batch_norm}});
}

}  // namespace redshank::passes
