// The operators that networks are built of.

#include <algorithm>
#include <array>
#include <numbers>

#include "formats/mxnet/operation.h"

namespace redshank::formats::mxnet {
namespace {

Integers per_axis(const Settings& settings, std::string_view key, std::size_t axes,
                  Index fallback) {
  Integers values = settings.integers(key);
  if (values.empty()) values.resize(axes, fallback);
  if (values.size() != axes)
    fail(ErrorCode::InvalidGraph, "has {} values of '{}' for {} axes.", values.size(), key, axes);
  return values;
}

void check_layout(const Settings& settings) {
  choose("layout", settings.word("layout", "None"), {"None NCW NCHW NCDHW"});
}

Window read_window(const Settings& settings) {
  check_layout(settings);
  const Integers taps = settings.integers("kernel");
  if (taps.empty()) fail(ErrorCode::InvalidGraph, "needs 'kernel'.");
  return {taps, per_axis(settings, "stride", taps.size(), 1),
          per_axis(settings, "pad", taps.size(), 0)};
}

Term bias_of(const Operation& operation, bool by_default = true) {
  return operation.settings.flag("no_bias", !by_default) ? Term() : operation.input(2);
}

Attributes convolution_attributes(const Settings& settings) {
  Window window = read_window(settings);
  window.dilations = per_axis(settings, "dilate", window.taps.size(), 1);
  Attributes attributes = window.attributes();
  attributes.set("group", settings.integer("num_group", 1));
  return attributes;
}

Terms convolution(const Operation& operation) {
  return {operation.input(0).apply("Conv", {operation.input(1), bias_of(operation)},
                                   convolution_attributes(operation.settings))};
}

Terms deconvolution(const Operation& operation) {
  const Settings& settings = operation.settings;
  if (std::ranges::any_of(settings.integers("target_shape"), [](Index size) { return size != 0; }))
    fail(ErrorCode::NotImplemented, "has a target_shape.");
  Attributes attributes = convolution_attributes(settings);
  attributes.set("output_padding",
                 per_axis(settings, "adj", settings.integers("kernel").size(), 0));
  return {operation.input(0).apply("ConvTranspose", {operation.input(1), bias_of(operation, false)},
                                   attributes)};
}

Terms fully_connected(const Operation& operation) {
  const Term x = operation.input(0);
  return {dense(operation.settings.flag("flatten", true) ? x.apply("Flatten") : x,
                operation.input(1), bias_of(operation))};
}

Terms pooling(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  enum Kind : std::size_t { Max, Average, Sum };
  const std::size_t kind =
      choose("pool_type", settings.word("pool_type", "max"), {"max", "avg", "sum"});
  if (settings.flag("global_pool")) {
    check_layout(settings);
    return {kind == Sum ? x.reduce("ReduceSum", axes_between(2, x.rank()))
                        : x.apply(kind == Max ? "GlobalMaxPool" : "GlobalAveragePool")};
  }

  const Window window = read_window(settings);
  const bool rounds_up = choose("pooling_convention", settings.word("pooling_convention", "valid"),
                                {"valid", "full"}) == 1;
  if (kind == Sum && rounds_up) fail(ErrorCode::NotImplemented, "sums with the full convention.");
  const Term pooled = pool(x, kind == Max ? "MaxPool" : "AveragePool", window, rounds_up,
                           kind == Sum || settings.flag("count_include_pad", true));
  return {kind == Sum ? pooled * static_cast<double>(checked_product(window.taps)) : pooled};
}

Terms adaptive_pooling(const Operation& operation) {
  const Term x = operation.input(0);
  Integers bins = operation.settings.integers("output_size");
  bins.resize(2, bins.empty() ? 1 : Index{bins[0]});
  if (bins == Integers{1, 1}) return {x.apply("GlobalAveragePool")};

  // A product with a matrix that averages each bin, for each axis.
  const auto averages = [&](Index axis) {
    const Term size = x.sizes(0).pick(0, axis);
    const Term count = size.like(static_cast<double>(bins[axis - 2]));
    const Term starts = count_to(count) * size;
    const Term places = count_to(size).unsqueeze({1});
    const Term is_inside =
        places.apply("GreaterOrEqual", {starts / count})
            .apply("And", {places.apply("Less", {(starts + size + count - 1) / count})});
    const Term weights = is_inside.cast(x.type());
    return weights / weights.reduce("ReduceSum", {0});
  };
  return {averages(2).transpose({1, 0}).apply("MatMul", {x.apply("MatMul", {averages(3)})})};
}

/// Unless told otherwise, it ignores its gamma.
Terms batch_norm(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  const auto vector = [&](std::size_t i) { return operation.input(i).cast(x.type()); };
  const Term gain = settings.flag("fix_gamma", true)
                        ? x.like(1).apply("Expand", {vector(1).sizes(0)})
                        : vector(1);

  const Index axis = settings.integer("axis", 1);
  const Attributes attributes{{"epsilon", static_cast<float>(settings.real("eps", 1e-3))}};
  const Term y =
      swap_axes(x, 1, axis)
          .apply("BatchNormalization", {gain, vector(2), vector(3), vector(4)}, attributes);
  return {swap_axes(y, 1, axis)};
}

Terms instance_norm(const Operation& operation) {
  return {operation.input(0).apply(
      "InstanceNormalization", {operation.input(1), operation.input(2)},
      {{"epsilon", static_cast<float>(operation.settings.real("eps", 1e-3))}})};
}

Terms layer_norm(const Operation& operation) {
  const Term x = operation.input(0);
  const Index axis = operation.settings.integer("axis", -1);
  return {standardize(x, {axis}, operation.settings.real("eps", 1e-5)) *
              aligned(operation.input(1), x, axis) +
          aligned(operation.input(2), x, axis)};
}

Terms l2_norm(const Operation& operation) {
  const Term x = operation.input(0);
  const std::size_t mode = choose("mode", operation.settings.word("mode", "instance"),
                                  {"instance", "channel", "spatial"});
  return {normalize(x, axes_between(mode == 2 ? 2 : 1, mode == 1 ? 2 : x.rank()),
                    operation.settings.real("eps", 1e-10))};
}

Terms local_response_norm(const Operation& operation) {
  const Settings& settings = operation.settings;
  const auto real = [&](std::string_view key, double fallback) {
    return static_cast<float>(settings.real(key, fallback));
  };
  return {operation.input(0).apply("LRN", {},
                                   {{"size", settings.integer("nsize")},
                                    {"alpha", real("alpha", 1e-4)},
                                    {"beta", real("beta", 0.75)},
                                    {"bias", real("knorm", 2)}})};
}

Terms activation(const Operation& operation) {
  const Term x = operation.input(0);
  const std::size_t kind = choose("act_type", operation.settings.word("act_type"),
                                  {"relu", "sigmoid", "tanh", "softrelu", "softsign"});
  return {kind == 4 ? softsign(x)
                    : x.apply(std::array{"Relu", "Sigmoid", "Tanh", "Softplus"}[kind])};
}

Terms leaky_relu(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  const auto with_slope = [&](std::string op_type, double slope) {
    return x.apply(std::move(op_type), {}, {{"alpha", static_cast<float>(slope)}});
  };
  switch (choose("act_type", settings.word("act_type", "leaky"),
                 {"leaky", "rrelu", "elu", "prelu", "selu", "gelu"})) {
    case 0: return {with_slope("LeakyRelu", settings.real("slope", 0.25))};
    case 1:
      return {with_slope(
          "LeakyRelu",
          (settings.real("lower_bound", 0.125) + settings.real("upper_bound", 0.334)) / 2)};
    case 2: return {with_slope("Elu", settings.real("slope", 0.25))};
    case 3:
      return {x.apply("PRelu", {operation.input(1).rank() == 1 ? aligned(operation.input(1), x, 1)
                                                               : operation.input(1)})};
    case 4: return {selu(x)};
    default: return {x * ((x / std::numbers::sqrt2).apply("Erf") + 1) * 0.5};
  }
}

Term softmax_along(Term x, Index axis) { return x.apply("Softmax", {}, {{"axis", axis}}); }

Term softmax_of_each(Term x) {
  return x.rank() == 2 ? softmax_along(x, 1)
                       : softmax_along(x.apply("Flatten"), 1).reshape(x.sizes(0));
}

Terms softmax(const Operation& operation) {
  const Settings& settings = operation.settings;
  if (settings.flag("use_length")) fail(ErrorCode::NotImplemented, "has lengths.");
  const Term x = operation.input(0) * (1 / settings.real("temperature", 1));
  return {x.apply(operation.type == "softmax" ? "Softmax" : "LogSoftmax", {},
                  {{"axis", settings.integer("axis", -1)}})};
}

Terms softmax_output(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  if (settings.flag("multi_output") || settings.word("mode") == "channel")
    return {softmax_along(x, 1)};
  const bool is_by_rows = settings.flag("preserve_shape") || operation.type == "SoftmaxActivation";
  return {is_by_rows ? softmax_along(x, -1) : softmax_of_each(x)};
}

Terms dropout(const Operation& operation) {
  choose("mode", operation.settings.word("mode", "training"), {"training"});
  return {operation.input(0)};
}

/// The bilinear kind is a transposed convolution of each channel, by weights of its own.
Terms upsampling(const Operation& operation) {
  const Index scale = operation.settings.integer("scale");
  const Term x = operation.input(0);
  if (choose("sample_type", operation.settings.word("sample_type"), {"nearest", "bilinear"}) == 0) {
    if (operation.inputs.size() > 1) fail(ErrorCode::NotImplemented, "joins several images.");
    return {upsample(x, scale)};
  }
  Attributes attributes =
      Window{Integers(2, 2 * scale - scale % 2), {scale, scale}, Integers(2, scale / 2)}
          .attributes();
  attributes.set("group", operation.input(1).size(0));
  return {x.apply("ConvTranspose", {operation.input(1)}, attributes)};
}

Terms bilinear_resize(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  Term size = x.list({settings.integer("height", 1), settings.integer("width", 1)});
  if (choose("mode", settings.word("mode", "size"), {"size", "like"}) == 1) {
    size = operation.input(1).sizes(2);
  } else if (settings.has("scale_height")) {
    const double down = settings.real("scale_height", 1);
    size = x.sizes(2).cast(ElementType::Float32) *
           x.owner().floats(
               {static_cast<float>(down), static_cast<float>(settings.real("scale_width", down))});
  }
  const char* const coordinates =
      settings.flag("align_corners", true) ? "align_corners" : "half_pixel";
  return {resize(x, size, {{"mode", "linear"}, {"coordinate_transformation_mode", coordinates}})};
}

Terms crop(const Operation& operation) {
  const Settings& settings = operation.settings;
  const Term x = operation.input(0);
  const Term size =
      operation.inputs.size() > 1 ? operation.input(1).sizes(2) : x.list(settings.integers("h_w"));
  if (!settings.flag("center_crop"))
    return {cropped(x, {2, 3}, per_axis(settings, "offset", 2, 0), size)};
  const Term starts = (x.sizes(2) - size) / 2;
  return {x.apply("Slice", {starts, starts + size, x.list({2, 3})})};
}

using Op = const Operation&;

constexpr OperationType kOperations[] = {
    {"Activation", activation},
    {"BatchNorm BatchNorm_v1 CuDNNBatchNorm _contrib_SyncBatchNorm", batch_norm},
    {"Convolution Convolution_v1", convolution},
    {"Crop", crop},
    {"Deconvolution", deconvolution},
    {"Dropout", dropout},
    {"Embedding",
     [](Op op) -> Terms { return {op.input(1).gather(0, op.input(0).cast(ElementType::Int64))}; }},
    {"FullyConnected", fully_connected},
    {"InstanceNorm", instance_norm},
    {"L2Normalization", l2_norm},
    {"LayerNorm", layer_norm},
    {"LeakyReLU", leaky_relu},
    {"LinearRegressionOutput MAERegressionOutput SVMOutput",
     [](Op op) -> Terms { return {op.input(0)}; }},
    {"LogisticRegressionOutput", [](Op op) -> Terms { return {op.input(0).apply("Sigmoid")}; }},
    {"LRN", local_response_norm},
    {"Pooling Pooling_v1", pooling},
    {"ROIPooling",
     [](Op op) -> Terms {
       return {pool_regions(op.input(0), op.input(1), op.settings.integers("pooled_size"),
                            op.settings.real("spatial_scale", 1))};
     }},
    {"Softmax SoftmaxActivation SoftmaxOutput", softmax_output},
    {"UpSampling", upsampling},
    {"_contrib_AdaptiveAvgPooling2D", adaptive_pooling},
    {"_contrib_BilinearResize2D", bilinear_resize},
    {"log_softmax softmax", softmax},
};

}  // namespace

std::span<const OperationType> layer_operations() { return kOperations; }

}  // namespace redshank::formats::mxnet
