#include "ops/integer.h"

#include <algorithm>
#include <cmath>

#include "base/buffer.h"
#include "compute/integer_convolution.h"
#include "compute/quantize.h"
#include "ops/filters.h"
#include "ops/matmul.h"
#include "ops/quantize.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::ConvolutionShape;
using compute::IntegerForm;
using kernels::IntegerResult;
using kernels::UnaryKind;

/// A constant input with a single value or one for each column, as one for each.
template <typename T>
std::vector<T> take_columns(Preparation& preparation, std::size_t i, Index columns, T fallback) {
  std::vector<T> values(columns, fallback);
  if (preparation.node.input(i) == nullptr) return values;

  const SmallVector<double> given = read_numbers(preparation.take(i));
  for (Index n = 0; n < columns; ++n) values[n] = static_cast<T>(given[given.size() == 1 ? 0 : n]);
  return values;
}

/// The shape of a node's constant weights.
std::span<const Index> weights_shape(const Setup& setup, std::size_t least, std::size_t most) {
  const Tensor& weights = setup.node().inputs[kIntegerWeights]->constant;
  if (!weights || weights.shape().size() < least || weights.shape().size() > most) {
    fail(ErrorCode::InvalidGraph, "needs constant weights of at least {} and at most {} axes.",
         least, most);
  }
  return weights.shape();
}

/// What the two operators share, which is all but their shapes.
class IntegerProduct : public Operator {
 protected:
  IntegerProduct(Setup& setup, Index columns)
      : columns_(columns),
        is_signed_(setup.type(kIntegerX, kByteCodes) == ElementType::Int8),
        output_(read_integer_output(setup.node())),
        epilogue_(read_epilogue(setup.node())) {
    setup.check_types({kIntegerXZeroPoint}, setup.type(kIntegerX));
    setup.check_types({kIntegerXScale}, ElementType::Float32);
    check_columns(setup, kIntegerWZeroPoint, setup.type(kIntegerWeights, kByteCodes));
    check_columns(setup, kIntegerWScale, ElementType::Float32);
    check_columns(setup, kIntegerBias, ElementType::Int32);
    setup.output(0, output_.type);

    const UnaryKind activation = epilogue_.activation.kind;
    quantizes_later_ = kByteCodes.contains(output_.type) &&
                       (setup.has_input(kBiasInput) || setup.has_input(kResidualInput) ||
                        (activation != UnaryKind::Identity && activation != UnaryKind::Clamp));
  }

  void check_shapes(const Inference& in) const {
    in.require_shape(kBiasInput, {columns_});
    for (const std::size_t i : {kIntegerXZeroPoint, kIntegerXScale}) in.require_single(i);
  }

  void pack(Preparation& preparation, const compute::FilterShape& shape,
            const compute::FilterSource& source, bool wants_winograd) {
    std::string name = preparation.node.op_type + ' ' + preparation.key(kIntegerWeights);
    if (preparation.node.input(kIntegerWZeroPoint) != nullptr)
      name += " less " + preparation.key(kIntegerWZeroPoint);

    const Tensor weights = preparation.take(kIntegerWeights);
    filter_ = compute::pack_integer_filter(
        {.shape = shape,
         .source = source,
         .codes = static_cast<const std::uint8_t*>(weights.data()),
         .is_signed = weights.type() == ElementType::Int8,
         .zero_points = take_columns<std::int32_t>(preparation, kIntegerWZeroPoint, columns_, 0)},
        wants_winograd, name, preparation.store, preparation.crew);

    w_scales_ = take_columns<float>(preparation, kIntegerWScale, columns_, 1);
    std::ranges::transform(
        filter_.offsets, take_columns<std::int32_t>(preparation, kIntegerBias, columns_, 0),
        filter_.offsets.begin(),
        [](Index offset, Index bias) { return static_cast<std::int32_t>(offset + bias); });
  }

  /// The rows of the input and the output are the innermost axis of `order`.
  Step step(Binding& binding, const ConvolutionShape& shape, const AxisOrder& order) const {
    const compute::IntegerConvolution convolution(shape, filter_, is_signed_, binding.threads());
    binding.describe(algorithm(shape), shape.flops());
    const Index input_stride = binding.input_rows(kIntegerX, order);

    // Reals that are yet to be quantised lie at the start of the scratch.
    const Index reals = quantizes_later_ ? binding.dense_output(0, order).size() : 0;
    const Index reals_bytes = round_up(checked_multiply(reals, sizeof(float)), kCacheLine);
    const compute::Quantization quantization{.real_type = ElementType::Float32,
                                             .scale_type = ElementType::Float32,
                                             .code_type = output_.type,
                                             .granularity = {.inner = reals}};
    binding.scratch(reals_bytes + std::max(convolution.scratch_bytes(),
                                           quantizes_later_ ? quantization.scratch_bytes() : 0));

    kernels::IntegerEpilogue bound = kernel_epilogue();
    bound.out.stride = quantizes_later_ ? columns_ : binding.output_rows(0, order);
    bound.reals = bind_epilogue(epilogue_, binding, order);

    return [=, this](const Call& call) {
      auto* const scratch = static_cast<std::byte*>(call.scratch) + reals_bytes;
      kernels::IntegerEpilogue epilogue = bound;
      epilogue.out.data = quantizes_later_ ? call.scratch : call.output<void>(0);
      epilogue.reals = call_epilogue(bound.reals, call);

      const auto* const zero_point = call.input<std::uint8_t>(kIntegerXZeroPoint);
      const auto* const scale = call.input<float>(kIntegerXScale);
      const compute::IntegerImage input{{call.input<std::uint8_t>(kIntegerX), input_stride},
                                        is_signed_,
                                        zero_point != nullptr ? *zero_point : std::uint8_t{0}};
      convolution({input, filter_, epilogue, scratch},
                  {.x_scale = scale != nullptr ? *scale : 1,
                   .w_scales = w_scales_,
                   .y_scale = epilogue.result == IntegerResult::Codes ? output_.scale : 1},
                  call.crew);

      if (!quantizes_later_) return;
      const auto y_zero_point = static_cast<std::uint8_t>(output_.zero_point);
      quantization.quantize(
          {call.scratch, &output_.scale, &y_zero_point, call.output<void>(0), scratch}, call.crew);
    };
  }

  Index columns_;

 private:
  void check_columns(const Setup& setup, std::size_t i, ElementType type) const {
    setup.check_types({i}, type);
    const Edge* const input = setup.node().input(i);
    if (input == nullptr) return;
    if (!input->constant || (input->constant.size() != 1 && input->constant.size() != columns_)) {
      fail(ErrorCode::InvalidGraph,
           "needs '{}' to be a constant with one value, or one for each of {} outputs.",
           input->name, columns_);
    }
  }

  /// The part of the kernels' epilogue that the attributes settle.
  [[nodiscard]] kernels::IntegerEpilogue kernel_epilogue() const {
    if (output_.type == ElementType::Int32) return {.result = IntegerResult::Sums};
    if (output_.type == ElementType::Float32 || quantizes_later_)
      return {.result = IntegerResult::Reals};

    const float least = output_.type == ElementType::Int8 ? -128 : 0;
    float low = least;
    float high = least + 255;
    if (const kernels::Unary& activation = epilogue_.activation;
        activation.kind == UnaryKind::Clamp) {
      // A bound that is NaN does not bind. If the two cross, the upper one wins.
      const auto code = [&](float real) {
        return std::nearbyint(real / output_.scale) + static_cast<float>(output_.zero_point);
      };
      high = std::fmax(std::fmin(code(activation.beta), high), least);
      low = std::fmin(std::fmax(code(activation.alpha), low), high);
    }
    return {.result = IntegerResult::Codes,
            .zero_point = static_cast<std::int32_t>(output_.zero_point),
            .low = static_cast<std::int32_t>(low),
            .high = static_cast<std::int32_t>(high)};
  }

  [[nodiscard]] std::string_view algorithm(const ConvolutionShape& shape) const {
    if (filter_.form == IntegerForm::Depthwise) return "integer depthwise";
    if (filter_.form == IntegerForm::Winograd) return "integer winograd";
    return shape.window.is_identity() ? "integer gemm" : "integer direct";
  }

  bool is_signed_;
  IntegerOutput output_;
  kernels::Epilogue epilogue_;
  bool quantizes_later_;  // whether codes come from reals, in a pass of their own
  compute::IntegerFilter filter_;
  std::vector<float> w_scales_;
};

class IntegerLinear final : public IntegerProduct {
 public:
  explicit IntegerLinear(Setup& setup) : IntegerProduct(setup, weights_shape(setup, 2, 2)[1]) {}

  void infer(Inference& in) const override {
    check_shapes(in);
    in.output(0, linear_shape(in, columns_));
  }

  void prepare(Preparation& preparation) override {
    const Layout weights = layout_of(preparation.node.inputs[kIntegerWeights]->constant);
    pack(preparation, {.outputs = columns_, .channels = weights.shape[0]},
         {.output_stride = weights.strides[1], .channel_stride = weights.strides[0]},
         /*wants_winograd=*/false);
  }

  Step bind(Binding& binding) const override {
    const Index depth = binding.input_shape(kIntegerWeights)[0];
    const ConvolutionShape shape{.batch = broadcast_rows(binding, depth),
                                 .filter = {.outputs = columns_, .channels = depth}};
    return step(binding, shape, row_major(binding.output_shape(0).size()));
  }
};

class IntegerConv final : public IntegerProduct {
 public:
  explicit IntegerConv(Setup& setup)
      : IntegerProduct(setup, weights_shape(setup, 3, kMostFastRank)[0]),
        attributes_(setup.attributes()),
        groups_(read_groups(setup.attributes())) {
    if (columns_ % groups_ != 0)
      fail(ErrorCode::InvalidGraph, "cannot divide {} outputs into {} groups.", columns_, groups_);
  }

  void infer(Inference& in) const override {
    check_shapes(in);
    in.output(0, filtered_shape(in, attributes_, groups_));
  }

  void prepare(Preparation& preparation) override {
    const Layout weights = layout_of(preparation.node.inputs[kIntegerWeights]->constant);
    pack(preparation, filter_shape(weights.shape, groups_), filter_source(weights, groups_),
         wants_winograd(preparation.node, weights.shape));
  }

  Step bind(Binding& binding) const override {
    const Extents& input = binding.input_shape(kIntegerX);
    const Extents& weights = binding.input_shape(kIntegerWeights);
    return step(binding, convolution_shape(attributes_, input, weights, groups_),
                channels_last(input.size()));
  }

 private:
  /// Every form gives the same sums, so an image whose size is open is given the benefit of the
  /// doubt, unless its layer is wide: networks widen as their images shrink.
  [[nodiscard]] bool wants_winograd(const Node& node, const Extents& weights) const {
    constexpr Index kGuessedSide = 32;
    constexpr Index kWidestGuess = Index{256} * 256;

    std::optional<Extents> image = known_image(node);
    if (!image && is_checked(node) && weights.size() == 4 && weights[2] == 3 && weights[3] == 3 &&
        weights[0] * weights[1] <= kWidestGuess && attributes_.is_undilated())
      image = Extents{1, 0, kGuessedSide, kGuessedSide};
    return image && compute::WinogradIntegerConvolution::suits(
                        convolution_shape(attributes_, *image, weights, groups_));
  }

  WindowAttributes attributes_;
  Index groups_;
};

constexpr Definition kOperators[] = {
    {.name = "IntegerConv",
     .make = make<IntegerConv>,
     .inputs = {2, kIntegerInputCount},
     .domain = kInternalDomain},
    {.name = "IntegerLinear",
     .make = make<IntegerLinear>,
     .inputs = {2, kIntegerInputCount},
     .domain = kInternalDomain},
};

}  // namespace

std::span<const Definition> integer_operators() { return kOperators; }

}  // namespace redshank::ops
