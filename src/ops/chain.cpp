#include "ops/chain.h"

#include "compute/depthwise_chain.h"
#include "compute/weight_store.h"
#include "ops/epilogue.h"
#include "ops/filters.h"
#include "ops/registry.h"
#include "ops/window.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using Pointwise = compute::DepthwiseChain::Pointwise;

class DepthwiseChain final : public Operator {
 public:
  explicit DepthwiseChain(Setup& setup)
      : attributes_(setup.attributes()), epilogue_(read_epilogue(setup.node())) {
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    const Shape& input = in.shape(0);
    Shape shape{input[0],
                in.shape(in.has_input(kProjectStage.weights) ? kProjectStage.weights : 1)[0]};
    shape.append(attributes_.output_shape(input.slice(2), in.shape(1).slice(2)));
    in.output(0, shape);
  }

  void prepare(Preparation& preparation) override {
    const Tensor weights = preparation.take(1);
    const Index groups = weights.shape()[0];
    filter_ = {filter_shape(weights.shape(), groups), compute::FilterForm::Depthwise};
    pack(filter_, filter_source(layout_of(weights), groups), weights, preparation.key(1),
         preparation);

    expand_ = prepare_stage(kExpandStage, preparation);
    project_ = prepare_stage(kProjectStage, preparation);
  }

  Step bind(Binding& binding) const override {
    const Extents& input = binding.input_shape(0);
    const compute::ConvolutionShape shape =
        convolution_shape(attributes_, input, binding.input_shape(1), filter_.shape.groups);
    const AxisOrder order = channels_last(input.size());
    const Index input_stride = binding.input_rows(0, order);
    const Index output_stride = binding.output_rows(0, order);
    const Index residual_stride = bind_epilogue({}, binding, order).residual.stride;
    binding.dense_inputs({kExpandStage.bias, kProjectStage.bias});

    const compute::DepthwiseChain chain(shape, binding.threads());
    binding.scratch(chain.scratch_bytes());
    binding.describe("depth first", shape.flops() +
                                        flops(expand_, shape.batch * shape.window.input_pixels()) +
                                        flops(project_, shape.output_rows()));

    return [=, this](const Call& call) {
      compute::DepthwiseChain::Operands operands{
          {call.input<float>(0), input_stride},   expand_,     filter_, epilogue_, project_,
          {call.output<float>(0), output_stride}, call.scratch};
      operands.epilogue.bias = call.input<float>(kBiasInput);
      if (operands.expand) operands.expand->epilogue.bias = call.input<float>(kExpandStage.bias);
      if (operands.project) {
        operands.project->epilogue.bias = call.input<float>(kProjectStage.bias);
        operands.project->epilogue.residual = {call.input<float>(kResidualInput), residual_stride};
      }
      chain(operands, call.crew);
    };
  }

 private:
  static std::optional<Pointwise> prepare_stage(const ChainStage& stage, Preparation& preparation) {
    const Tensor weights = preparation.take(stage.weights);
    if (!weights) return std::nullopt;

    const Tensor matrix = view_of(weights, layout_of(weights).permuted({1, 0}));
    compute::PackedMatrix packed{nullptr, matrix.shape()[0], matrix.shape()[1]};
    packed.data = preparation.store.get(
        "pointwise " + preparation.key(stage.weights), packed.bytes(),
        [&](std::byte* panels) { compute::pack_matrix(matrix, panels, preparation.crew); });
    return Pointwise{packed, read_epilogue(preparation.node, stage.prefix)};
  }

  static double flops(const std::optional<Pointwise>& stage, Index pixels) {
    return stage ? 2 * static_cast<double>(pixels * stage->weights.depth * stage->weights.columns)
                 : 0;
  }

  WindowAttributes attributes_;
  kernels::Epilogue epilogue_;
  compute::Filter filter_;
  std::optional<Pointwise> expand_;
  std::optional<Pointwise> project_;
};

constexpr Definition kOperators[] = {
    {.name = "DepthwiseChain",
     .make = make<DepthwiseChain>,
     .inputs = {2, 8},
     .domain = kInternalDomain},
};

}  // namespace

std::span<const Definition> chain_operators() { return kOperators; }

}  // namespace redshank::ops
