// Layers that work on each element, or on each line of elements.

#include <array>
#include <cmath>

#include "formats/caffe/layer.h"

namespace redshank::formats::caffe {
namespace {

Term apply_first(const Layer& layer, std::string op_type) {
  return layer.bottoms[0].apply(std::move(op_type));
}

Terms rectify(const Layer& layer) {
  const float slope = layer.settings.real("negative_slope", 0);
  if (slope == 0) return {apply_first(layer, "Relu")};
  return {layer.bottoms[0].apply("LeakyRelu", {}, {{"alpha", slope}})};
}

Terms rectify_by_channel(const Layer& layer) {
  const Term x = layer.bottoms[0];
  return {
      x.apply("PRelu", {layer.blob_along(0, x, 1, layer.settings.flag("channel_shared") ? 0 : 1)})};
}

Terms elu(const Layer& layer) {
  return {layer.bottoms[0].apply("Elu", {}, {{"alpha", layer.settings.real("alpha", 1)}})};
}

Terms swish(const Layer& layer) {
  const Term x = layer.bottoms[0];
  return {x * (x * layer.settings.real("beta", 1)).apply("Sigmoid")};
}

Terms clip(const Layer& layer) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  return {layer.bottoms[0].clip(layer.settings.real("min", -kLargest),
                                layer.settings.real("max", kLargest))};
}

Terms threshold(const Layer& layer) {
  const Term x = layer.bottoms[0];
  return {x.apply("Greater", {x.like(layer.settings.real("threshold", 0))}).cast(x.type())};
}

Term scaled_and_shifted(const Layer& layer) {
  return layer.bottoms[0] * layer.settings.real("scale", 1) + layer.settings.real("shift", 0);
}

/// A base of -1 stands for e.
double log_of_base(const Layer& layer) {
  const double base = layer.settings.real("base", -1);
  return base == -1 ? 1 : std::log(base);
}

Terms power(const Layer& layer) {
  const Term x = scaled_and_shifted(layer);
  const float exponent = layer.settings.real("power", 1);
  return {exponent == 1 ? x : x.apply("Pow", {x.like(exponent)})};
}

Terms exponential(const Layer& layer) {
  return {(scaled_and_shifted(layer) * log_of_base(layer)).apply("Exp")};
}

Terms logarithm(const Layer& layer) {
  return {scaled_and_shifted(layer).apply("Log") / log_of_base(layer)};
}

/// Faster R-CNN's fork can scale at inference, in place of during training.
Terms dropout(const Layer& layer) {
  const Field& settings = layer.settings;
  return {layer.bottoms[0] *
          (settings.flag("scale_train", true) ? 1 : 1 - settings.real("dropout_ratio", 0.5))};
}

/// The second bottom if there is one, and otherwise the first blob.
Term second_operand(const Layer& layer) {
  const Index axis = layer.settings.integer("axis", 1);
  if (layer.bottoms.size() == 2) return aligned(layer.bottoms[1], layer.bottoms[0], axis);
  return layer.blob_along(0, layer.bottoms[0], axis, layer.settings.integer("num_axes", 1));
}

Terms scale(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const Term product = x * second_operand(layer);
  if (!layer.settings.flag("bias_term")) return {product};

  const Index axis = layer.settings.integer("axis", 1);
  return {product + (layer.bottoms.size() == 2
                         ? layer.blob_along(0, x, axis, layer.bottoms[1].rank())
                         : layer.blob_along(1, x, axis, layer.settings.integer("num_axes", 1)))};
}

Terms eltwise(const Layer& layer) {
  const std::size_t operation =
      choose("operation", layer.settings.word("operation", "SUM"), {"PROD 0", "SUM 1", "MAX 2"});
  const Floats coefficients = layer.settings.reals("coeff");
  if (!coefficients.empty() && (operation != 1 || coefficients.size() != layer.bottoms.size()))
    fail(ErrorCode::InvalidGraph, "needs a coefficient for each bottom of a sum, or none.");

  Terms terms = layer.bottoms;
  for (std::size_t i = 0; i < coefficients.size(); ++i) terms[i] = terms[i] * coefficients[i];
  return {combine(std::array{"Mul", "Add", "Max"}[operation], terms)};
}

/// The stored statistics are running sums, and the third blob is their weight.
Terms batch_norm(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const float epsilon = layer.settings.real("eps", 1e-5F);
  if (!layer.settings.flag("use_global_stats", true))
    return {standardize(x, batch_axes(x), epsilon)};

  const Term weight = layer.blob(2, {});
  const Term zero = x.like(0);
  const Term factor =
      weight.apply("Equal", {zero}).apply("Where", {zero, weight.apply("Reciprocal")});
  const Term mean = layer.blob_along(0, x, 1) * factor;
  const Term gain =
      (layer.blob_along(1, x, 1) * factor + epsilon).apply("Sqrt").apply("Reciprocal");
  return {x * gain + mean * gain * -1};
}

Terms mean_variance_norm(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const Integers axes = axes_between(layer.settings.flag("across_channels") ? 1 : 2, x.rank());
  const Term centred = x - x.reduce("ReduceMean", axes);
  if (!layer.settings.flag("normalize_variance", true)) return {centred};

  const Term deviation = (centred * centred).reduce("ReduceMean", axes).apply("Sqrt");
  return {centred / (deviation + layer.settings.real("eps", 1e-9F))};
}

Terms l2_norm(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const Field& settings = layer.settings;
  const Integers axes = axes_between(1, settings.flag("across_spatial", true) ? x.rank() : 2);
  return {normalize(x, axes, settings.real("eps", 1e-10F)) *
          layer.blob_along(0, x, 1, settings.flag("channel_shared", true) ? 0 : 1)};
}

Terms softmax(const Layer& layer) {
  return {layer.bottoms[0].apply("Softmax", {}, {{"axis", layer.settings.integer("axis", 1)}})};
}

Terms reduction(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const std::size_t operation = choose("operation", layer.settings.word("operation", "SUM"),
                                       {"SUM 1", "ASUM 2", "SUMSQ 3", "MEAN 4"});
  const Integers axes = axes_between(x.axis(layer.settings.integer("axis", 0)), x.rank());
  return {x.reduce(std::array{"ReduceSum", "ReduceL1", "ReduceSumSquare", "ReduceMean"}[operation],
                   axes, false) *
          layer.settings.real("coeff", 1)};
}

/// The largest values along an axis, and their places as floats. Of equal ones, the last is first.
std::pair<Term, Term> largest(Term x, Index axis, Index count) {
  if (count == 1) {
    return {
        x.reduce("ReduceMax", {axis}),
        x.apply("ArgMax", {}, {{"axis", axis}, {"select_last_index", Index{1}}}).cast(x.type())};
  }
  const Terms best =
      x.owner().add("TopK", {x.slice(axis, -1, -kEnd, -1), x.list({count})}, {{"axis", axis}}, 2);
  return {best[0], (x.sizes(axis, axis + 1) - 1 - best[1]).cast(x.type())};
}

Terms arg_max(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const Index count = layer.settings.integer("top_k", 1);
  const bool gives_values = layer.settings.flag("out_max_val");
  if (layer.settings.has("axis")) {
    const auto [values, places] = largest(x, x.axis(layer.settings.integer("axis")), count);
    return {gives_values ? values : places};
  }

  const auto [values, places] = largest(x.reshape(Integers{0, 1, -1}), 2, count);
  return {
      (gives_values ? concat({places, values}, 1) : places).unsqueeze(axes_between(3, x.rank()))};
}

Term bias_of(const Layer& layer, Index outputs) {
  return layer.settings.flag("bias_term", true) ? layer.blob(1, {outputs}) : Term();
}

Terms inner_product(const Layer& layer) {
  const Term rows = flatten_from(layer.bottoms[0], layer.settings.integer("axis", 1));
  const Index outputs = layer.settings.integer("num_output");
  const Term weights = layer.settings.flag("transpose")
                           ? layer.blob(0, {rows.size(-1), outputs}).transpose({1, 0})
                           : layer.blob(0, {outputs, rows.size(-1)});
  return {dense(rows, weights, bias_of(layer, outputs))};
}

Terms embed(const Layer& layer) {
  const Index outputs = layer.settings.integer("num_output");
  const Term table = layer.blob(0, {layer.settings.integer("input_dim"), outputs});
  const Term rows = table.gather(0, layer.bottoms[0].cast(ElementType::Int64));
  const Term bias = bias_of(layer, outputs);
  return {bias ? rows + bias : rows};
}

constexpr LayerType kLayers[] = {
    {"AbsVal", [](const Layer& layer) -> Terms { return {apply_first(layer, "Abs")}; }},
    {"ArgMax", arg_max, "argmax_param axis out_max_val top_k"},
    {"Axpy",
     [](const Layer& layer) -> Terms {
       return {aligned(layer.bottoms[0], layer.bottoms[1], 0) * layer.bottoms[1] +
               layer.bottoms[2]};
     },
     "", 3},
    {"BatchNorm", batch_norm, "batch_norm_param eps moving_average_fraction use_global_stats"},
    {"Bias", [](const Layer& layer) -> Terms { return {layer.bottoms[0] + second_operand(layer)}; },
     "bias_param axis num_axes", 1, 2},
    {"BNLL", [](const Layer& layer) -> Terms { return {apply_first(layer, "Softplus")}; }},
    {"Clip", clip, "clip_param max min"},
    {"Dropout", dropout, "dropout_param dropout_ratio scale_train"},
    {"Eltwise", eltwise, "eltwise_param coeff operation stable_prod_grad", 2, kAnyNumber},
    {"ELU", elu, "elu_param alpha"},
    {"Embed", embed, "embed_param bias_term input_dim num_output"},
    {"Exp", exponential, "exp_param base scale shift"},
    {"InnerProduct", inner_product, "inner_product_param axis bias_term num_output transpose"},
    {"Log", logarithm, "log_param base scale shift"},
    {"Mish",
     [](const Layer& layer) -> Terms {
       return {layer.bottoms[0] * apply_first(layer, "Softplus").apply("Tanh")};
     },
     "mish_param"},
    {"MVN", mean_variance_norm, "mvn_param across_channels eps normalize_variance"},
    {"Normalize", l2_norm, "norm_param across_spatial channel_shared eps"},
    {"Power", power, "power_param power scale shift"},
    {"PReLU", rectify_by_channel, "prelu_param channel_shared"},
    {"Reduction", reduction, "reduction_param axis coeff operation"},
    {"ReLU", rectify, "relu_param negative_slope"},
    {"ReLU6", [](const Layer& layer) -> Terms { return {layer.bottoms[0].clip(0, 6)}; },
     "relu6_param"},
    {"Scale", scale, "scale_param axis bias_term num_axes", 1, 2},
    {"Sigmoid", [](const Layer& layer) -> Terms { return {apply_first(layer, "Sigmoid")}; },
     "sigmoid_param"},
    {"Softmax", softmax, "softmax_param axis"},
    {"Swish", swish, "swish_param beta"},
    {"TanH", [](const Layer& layer) -> Terms { return {apply_first(layer, "Tanh")}; },
     "tanh_param"},
    {"Threshold", threshold, "threshold_param threshold"},
};

}  // namespace

std::span<const LayerType> neuron_layers() { return kLayers; }

}  // namespace redshank::formats::caffe
