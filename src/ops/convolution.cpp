// Convolution and its transpose. The fast algorithms read and write channels-last.

#include <functional>
#include <vector>

#include "compute/thin_convolution.h"
#include "compute/transposed_convolution.h"
#include "compute/unfold.h"
#include "compute/unfolded_convolution.h"
#include "compute/weight_store.h"
#include "ops/epilogue.h"
#include "ops/filters.h"
#include "ops/fused_products.h"
#include "ops/microsoft.h"
#include "ops/quantize.h"
#include "ops/registry.h"
#include "ops/unfolding.h"
#include "ops/window.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::ConvolutionShape;
using compute::Filter;
using compute::FilterForm;
using compute::FilterSource;

/// What Conv and ConvTranspose share. The internal forms also have an epilogue, and may have
/// constant weights of a narrower type.
class Filtering : public Operator {
 public:
  Filtering(Setup& setup, bool transposed)
      : attributes_(setup.attributes()),
        epilogue_(read_epilogue(setup.node())),
        element_type_(setup.node().domain.empty() ? setup.common_type(0, 3, kFloats)
                                                  : ElementType::Float32),
        type_(compute::weight_type(setup.type(1))),
        groups_(read_groups(setup.attributes())),
        transposed_(transposed) {
    setup.output(0, element_type_);
  }

  void infer(Inference& in) const final {
    in.output(0, filtered_shape(in, attributes_, groups_, transposed_));
  }

  Step bind(Binding& binding) const final {
    return is_fast(binding.input(0).rank()) ? bind_fast(binding) : bind_unfolded(binding);
  }

 protected:
  virtual Step bind_fast(Binding& binding) const = 0;

  [[nodiscard]] ConvolutionShape convolution_shape(std::span<const Index> input,
                                                   std::span<const Index> weights) const {
    return ops::convolution_shape(attributes_, input, weights, groups_, transposed_);
  }

  /// Input 1, if it is a constant that can be packed ahead of the shape rule's checks.
  [[nodiscard]] Tensor take_weights(Preparation& preparation) const {
    const Tensor& weights = preparation.node.inputs[1]->constant;
    const bool sound = weights && weights.size() > 0 && weights.shape().size() >= 3 &&
                       is_fast(weights.shape().size()) && weights.shape()[0] % groups_ == 0;
    return sound ? preparation.take(1) : Tensor{};
  }

  WindowAttributes attributes_;
  kernels::Epilogue epilogue_;
  ElementType element_type_;
  compute::WeightType type_;
  Index groups_;

 private:
  [[nodiscard]] bool is_fast(std::size_t rank) const {
    return element_type_ == ElementType::Float32 && rank <= kMostFastRank;
  }

  Step bind_unfolded(Binding& binding) const {
    const Layout& input = binding.dense_input(0);
    AxisOrder order = row_major(input.rank());
    if (transposed_) std::swap(order[0], order[1]);
    const Layout& weights = binding.dense_input(1, order);
    if (binding.has_input(kBiasInput)) binding.dense_input(kBiasInput);
    const Extents& output = binding.dense_output(0).shape;

    const std::span<const Index> image = input.shape.slice(2);
    const std::span<const Index> taps = weights.shape.slice(2);
    const Index channels = input.shape[1] / groups_;
    const compute::UnfoldedConvolution::Shape shape(element_type_, groups_, weights, transposed_,
                                                    output);
    const compute::UnfoldedConvolution convolution(shape, binding.threads());
    binding.scratch(convolution.scratch_bytes());
    binding.describe("unfolded", shape.flops());

    const Index group_bytes = checked_multiply(channels, checked_product(image)) *
                              static_cast<Index>(size_of(element_type_));
    return [=, this,
            window = transposed_ ? attributes_.transposed_axes(image, taps)
                                 : attributes_.axes(image, taps)](const Call& call) {
      const auto unfold = [&](Index index, Index group, compute::Span pixels, void* matrix) {
        compute::unfold(element_type_, window, transposed_,
                        call.input<std::byte>(0) + (index * groups_ + group) * group_bytes,
                        channels, pixels, matrix);
      };
      convolution(std::cref(unfold), call.input<void>(1), call.input<void>(kBiasInput),
                  call.output<void>(0), call.scratch, call.crew);
    };
  }

  bool transposed_;
};

class Conv final : public Filtering {
 public:
  explicit Conv(Setup& setup) : Filtering(setup, false) {}

  void prepare(Preparation& preparation) override {
    const Tensor weights = take_weights(preparation);
    if (!weights) return;
    name_ = preparation.key(1);

    // An image of known size settles the form now. Otherwise bind may want another.
    ConvolutionShape shape{.filter = filter_shape(weights.shape(), groups_)};
    const std::optional<Extents> image = known_image(preparation.node);
    if (image) shape = convolution_shape(*image, weights.shape());
    const auto [winograd, narrowing] = preparation.node.attributes.flag(kExactSums)
                                           ? Liberties{false, false}
                                           : preparation.liberties;
    filter_ = {shape.filter, choose_form(shape, image && winograd), type_};

    const bool may_be_winograd =
        image ? !is_direct(filter_->form) : winograd && shape.filter.tap_count() == 9;
    if (narrowing && prefers_rounding(shape.filter, may_be_winograd)) {
      filter_->form = FilterForm::Rounded;
    } else if (!image && winograd) {
      store_ = &preparation.store;
    }
    pack(*filter_, filter_source(layout_of(weights), groups_), weights, name_, preparation);
  }

  Step bind_fast(Binding& binding) const override {
    const ConvolutionShape shape =
        convolution_shape(binding.input_shape(0), binding.input_shape(1));
    const Filter filter = filter_ ? filter_for(shape, *filter_)
                                  : Filter{shape.filter, choose_form(shape, false), type_};

    if (compute::ThinConvolution::suits(shape)) {
      binding.describe("direct, rows folded", shape.flops());
      return step(binding, compute::ThinConvolution(shape, binding.input(0), binding.threads()),
                  filter, 0);
    }
    const bool pointwise = filter.form == FilterForm::Direct && shape.window.is_identity();
    binding.describe(pointwise ? "gemm" : to_string(filter.form), shape.flops());
    return step(binding, compute::Convolution(shape, filter.form, binding.threads()), filter,
                binding.input_rows(0, channels_last(binding.input(0).rank())));
  }

 private:
  [[nodiscard]] Filter filter_for(const ConvolutionShape& shape, const Filter& packed) const {
    if (store_ == nullptr) return packed;

    Filter filter{shape.filter, choose_form(shape, true), type_};
    if (filter.form == packed.form) return packed;
    filter.data = store_->get(store_key(filter, name_), filter.bytes(), [&](std::byte* bytes) {
      Crew alone;
      compute::transform_filter(filter, packed, bytes, alone);
    });
    return filter;
  }

  template <typename Algorithm>
  Step step(Binding& binding, Algorithm algorithm, const Filter& filter, Index input_stride) const {
    const AxisOrder order = channels_last(binding.input(0).rank());
    const Index output_stride = binding.output_rows(0, order);
    const kernels::Epilogue epilogue = bind_epilogue(epilogue_, binding, order);

    // Weights that are not constant are packed at every run, at the start of the scratch.
    const FilterSource source = filter_source(binding.input(1), groups_);
    const Index packed_bytes = filter_ ? 0 : round_up(filter.bytes(), kCacheLine);
    binding.scratch(packed_bytes + algorithm.scratch_bytes());

    return [=, this, algorithm = std::move(algorithm)](const Call& call) {
      auto* const scratch = static_cast<std::byte*>(call.scratch);
      Filter ready = filter;
      if (!filter_) {
        compute::pack_filter(filter, source, call.input<void>(1), scratch, call.crew);
        ready.data = scratch;
      }
      algorithm({{call.input<float>(0), input_stride},
                 ready,
                 {call.output<float>(0), output_stride},
                 call_epilogue(epilogue, call),
                 scratch + packed_bytes},
                call.crew);
    };
  }

  std::optional<Filter> filter_;
  std::string name_;
  compute::WeightStore* store_ = nullptr;  // set if bind may add a form
};

class ConvTranspose final : public Filtering {
 public:
  explicit ConvTranspose(Setup& setup) : Filtering(setup, true) {}

  void prepare(Preparation& preparation) override {
    if (!is_checked(preparation.node)) return;
    const Tensor weights = take_weights(preparation);
    if (!weights) return;

    phases_ = split(layout_of(weights));
    for (compute::Phase& phase : phases_) {
      pack(phase.filter, phase.source, weights,
           text("{} at {} by {}", preparation.key(1), to_string(phase.first_taps),
                to_string(phase.source.tap_strides)),
           preparation);
    }
  }

  Step bind_fast(Binding& binding) const override {
    const ConvolutionShape shape =
        convolution_shape(binding.input_shape(0), binding.input_shape(1));
    const AxisOrder order = channels_last(binding.input(0).rank());
    const Index input_stride = binding.input_rows(0, order);
    const kernels::Epilogue epilogue = bind_epilogue(epilogue_, binding, order);

    // Weights that are not constant are packed at every run, at the start of the scratch.
    const std::vector<compute::Phase> unpacked =
        phases_.empty() ? split(binding.input(1)) : std::vector<compute::Phase>{};
    Index packed_bytes = 0;
    for (const compute::Phase& phase : unpacked)
      packed_bytes += round_up(phase.filter.bytes(), kCacheLine);

    compute::TransposedConvolution convolution(shape, phases_.empty() ? unpacked : phases_,
                                               binding.output_rows(0, order), binding.threads());
    binding.scratch(packed_bytes + convolution.scratch_bytes());
    binding.describe("by phases", shape.flops());

    return [=, this, convolution = std::move(convolution)](const Call& call) {
      auto* scratch = static_cast<std::byte*>(call.scratch);
      std::vector<compute::Phase> fresh = unpacked;
      for (compute::Phase& phase : fresh) {
        compute::pack_filter(phase.filter, phase.source, call.input<void>(1), scratch, call.crew);
        phase.filter.data = scratch;
        scratch += round_up(phase.filter.bytes(), kCacheLine);
      }
      convolution({call.input<float>(0), input_stride}, phases_.empty() ? fresh : phases_,
                  call.output<float>(0), call_epilogue(epilogue, call), scratch, call.crew);
    };
  }

 private:
  [[nodiscard]] std::vector<compute::Phase> split(const Layout& weights) const {
    const ConvolutionShape shape = convolution_shape(Extents(weights.rank(), 1), weights.shape);
    return split_phases(shape.window, {shape.filter, choose_form(shape, false), type_},
                        filter_source(weights, groups_, /*transposed=*/true));
  }

  std::vector<compute::Phase> phases_;
};

constexpr Definition kOperators[] = {
    {.name = "Col2Im",
     .make = make_col2im,
     .inputs = 3,
     .note = "Strings are refused, as they have no sum. Booleans that overlap are combined by OR."},
    {.name = "Conv",
     .make = make<Conv>,
     .inputs = {2, 3},
     .note = "`SAME` padding is never negative. Where a stride is so much larger than the window "
             "that input is left over, the first window starts at the first pixel, while ONNX "
             "Runtime crops both ends."},
    {.name = "Conv", .make = make<Conv>, .inputs = {2, 4}, .domain = kInternalDomain},
    {.name = "ConvTranspose",
     .make = make<ConvTranspose>,
     .inputs = {2, 3},
     .note = "`SAME` padding always gives the input's size times the stride, and outputs that no "
             "tap reaches come at the end. Every opset splits an odd padding as opset 11 does."},
    {.name = "ConvTranspose",
     .make = make<ConvTranspose>,
     .inputs = {2, 3},
     .domain = kInternalDomain},
    {.name = "DeformConv", .make = make_deform_conv, .inputs = {3, 5}},
    {.name = "FusedConv", .make = make_fused_conv, .inputs = {2, 4}, .domain = kMicrosoftDomain},
};

}  // namespace

std::span<const Definition> convolution_operators() { return kOperators; }

}  // namespace redshank::ops
