// Matrix products and convolutions.

#include <numeric>

#include "compute/convolution.h"
#include "gpu/forms/form.h"
#include "gpu/product.h"
#include "gpu/window.h"
#include "ops/epilogue.h"
#include "ops/filters.h"
#include "ops/matmul.h"
#include "value/tensor.h"

namespace redshank::gpu {
namespace {

using compute::WindowAxis;
using ops::Binding;
using ops::Call;
using ops::Step;

double flops_of(const Product& product, double matrices) {
  return 2 * matrices * static_cast<double>(product.rows) * static_cast<double>(product.columns) *
         static_cast<double>(product.depth);
}

Step bind_matmul(Context& context, Binding& binding) {
  if (binding.input(1).rank() > 1) ops::contiguous_rows(binding, 1);
  const auto [a, b, c] = ops::bind_product(binding);
  const Product bound = stacked_product(a, b, c);
  binding.describe("tiled product",
                   flops_of(bound, checked_product(c.shape.slice(0, c.rank() - 2))));

  return [&context, bound](const Call& call) {
    Product product = bound;
    product.a.data = call.inputs[0];
    product.b.data = call.inputs[1];
    product.c.data = call.outputs[0];
    multiply(context, product);
  };
}

/// What has an epilogue, and weights that it uploads in a form of its own.
class Weighted : public runtime::DeviceForm {
 public:
  explicit Weighted(const Request& request)
      : context_(request.context),
        floats_(request.floats),
        epilogue_(ops::read_epilogue(request.node)) {}

  [[nodiscard]] bool pays_for_transfers() const final { return true; }

 protected:
  Context& context_;
  FloatStorage floats_;
  kernels::Epilogue epilogue_;
  std::shared_ptr<std::byte> weights_;
};

class Linear final : public Weighted {
 public:
  using Weighted::Weighted;

  void prepare(ops::Preparation& preparation) override {
    std::vector<Tensor> matrices;
    for (std::size_t i = 1; i < preparation.node.inputs.size(); ++i) {
      if (i == ops::kBiasInput || i == ops::kResidualInput) continue;
      const Tensor matrix = preparation.take(i);
      Layout layout = layout_of(matrix);
      layout.shape.insert_at(0, 1);
      layout.strides.insert_at(0, 0);
      matrices.push_back(view_of(matrix, layout));
    }
    weights_ = upload_panels(context_, matrices, floats_);
  }

  Step bind(Binding& binding) const override {
    Extents shape = binding.output_shape(0);
    const AxisOrder order = row_major(shape.size());
    const Index depth = binding.input_shape(1)[0];
    const Index columns = std::exchange(shape.back(), depth);
    binding.broadcast_input(0, shape);

    const Product bound{.rows = checked_product(shape.slice(0, shape.size() - 1)),
                        .columns = columns,
                        .depth = depth,
                        .a = {.stride = binding.input_rows(0, order)},
                        .b = {weights_.get(), kPanel, true},
                        .panel_stride = depth * kPanel,
                        .c = {.stride = binding.output_rows(0, order)},
                        .epilogue = ops::bind_epilogue(epilogue_, binding, order)};
    binding.describe("tiled product", flops_of(bound, 1));

    return [this, bound](const Call& call) {
      Product product = bound;
      product.a.data = call.inputs[0];
      product.c.data = call.outputs[0];
      product.epilogue = ops::call_epilogue(product.epilogue, call);
      multiply(context_, product);
    };
  }
};

/// A product, and where its weights and its output start, in floats.
struct Part {
  Product product;
  Index weights = 0;
  Index output = 0;
};

/// The outputs of a transposed convolution whose place on an axis is `phase` more than a multiple
/// of the stride are reached by the same taps. So they are an ordinary convolution of their own.
Part phase_of(Part part, std::size_t axis, Index phase) {
  auto& [window, a_step, b_step, c_step] = part.product.window[axis];
  const WindowAxis whole = window;  // of the convolution that is transposed
  const Index divisor = std::gcd(whole.stride, whole.dilation);
  const Index period = whole.stride / divisor;
  const auto reach = [&](Index tap) { return phase + whole.pad_before - tap * whole.dilation; };

  Index first = 0;
  while (first < whole.taps && reach(first) % whole.stride != 0) ++first;
  window = {.input = whole.output,
            .output = ceil_div(whole.input - phase, whole.stride),
            .taps = ceil_div(whole.taps - first, period),
            .dilation = -whole.dilation / divisor,
            .pad_before = -reach(first) / whole.stride};

  part.product.rows = part.product.rows / whole.input * window.output;
  if (window.taps > 0) part.weights += first * b_step;
  part.output += phase * c_step;
  b_step *= period;
  c_step *= whole.stride;
  return part;
}

std::vector<Part> split_phases(const Product& product) {
  std::vector<Part> parts{{product}};
  for (std::size_t axis = 0; axis < product.window.size(); ++axis) {
    const WindowAxis& whole = product.window[axis].extent;
    for (const Part& part : std::exchange(parts, {})) {
      for (Index phase = 0; phase < std::min(whole.stride, whole.input); ++phase)
        parts.push_back(phase_of(part, axis, phase));
    }
  }
  return parts;
}

class Convolution final : public Weighted {
 public:
  Convolution(const Request& request, bool transposed)
      : Weighted(request),
        attributes_(request.node.attributes),
        groups_(ops::read_groups(request.node.attributes)),
        transposed_(transposed) {}

  void prepare(ops::Preparation& preparation) override {
    if (preparation.node.domain != kInternalDomain) return;
    const Tensor weights = preparation.take(1);
    if (!weights) return;

    const compute::FilterShape shape = ops::filter_shape(weights.shape(), groups_, transposed_);
    const compute::FilterSource source =
        ops::filter_source(layout_of(weights), groups_, transposed_);
    Layout layout{Extents(shape.taps), Extents(source.tap_strides)};
    if (is_depthwise(shape)) {
      layout.shape.push_back(groups_);
      layout.strides.push_back(source.group_stride);
      weights_ = upload_weights(context_, view_of(weights, layout), floats_);
      return;
    }
    layout.shape.insert_at(0, groups_);
    layout.strides.insert_at(0, source.group_stride);
    layout.shape.append(Extents{shape.channels, shape.outputs});
    layout.strides.append(Extents{source.channel_stride, source.output_stride});
    weights_ = upload_panels(context_, std::array{view_of(weights, layout)}, floats_);
  }

  Step bind(Binding& binding) const override {
    const Extents& input = binding.input_shape(0);
    const Extents& taps = binding.input_shape(1);
    const compute::ConvolutionShape shape =
        ops::convolution_shape(attributes_, input, taps, groups_, transposed_);

    // Weights that come at run time are asked for as (taps, channels, outputs).
    if (!weights_) {
      AxisOrder order(row_major(taps.size()).slice(2));
      order.append(transposed_ ? AxisOrder{0, 1} : AxisOrder{1, 0});
      binding.dense_input(1, order);
    }

    const AxisOrder order = channels_last(input.size());
    const Sliding images{.window = shape.window,
                         .images = input[0],
                         .channels = input[1],
                         .input = nullptr,
                         .input_stride = binding.input_rows(0, order),
                         .output = nullptr,
                         .output_stride = binding.output_rows(0, order)};
    const kernels::Epilogue epilogue = ops::bind_epilogue(epilogue_, binding, order);
    if (is_depthwise(shape.filter)) {
      binding.describe("depthwise", shape.flops());
      return depthwise_step(images, epilogue);
    }

    Product product = product_of(images, shape.filter);
    product.epilogue = epilogue;
    binding.describe(transposed_ ? "implicit product, by phases" : "implicit product",
                     shape.flops());
    return product_step(transposed_ ? split_phases(product) : std::vector<Part>{{product}});
  }

 private:
  [[nodiscard]] bool is_depthwise(const compute::FilterShape& shape) const {
    return !transposed_ && groups_ > 1 && shape.channels == 1 && shape.outputs == 1;
  }

  [[nodiscard]] const float* weights_in(const Call& call) const {
    return weights_ ? reinterpret_cast<const float*>(weights_.get()) : call.input<float>(1);
  }

  [[nodiscard]] Product product_of(const Sliding& images,
                                   const compute::FilterShape& filter) const {
    Product product{.rows = images.images,
                    .columns = filter.outputs,
                    .depth = filter.channels,
                    .a = {.stride = images.input_stride},
                    .c = {.stride = images.output_stride}};

    Index tap_step = groups_ * filter.channels * filter.outputs;
    Index group_step = transposed_ ? filter.channels * filter.outputs : filter.outputs;
    product.b.stride = transposed_ ? filter.outputs : groups_ * filter.outputs;
    if (weights_) {
      tap_step = filter.channels * kPanel;
      product.panel_stride = filter.tap_count() * tap_step;
      group_step = ceil_div(filter.outputs, kPanel) * product.panel_stride;
      product.b = {.stride = kPanel, .padded = true};
    }
    if (groups_ > 1)
      product.stack.push_back({groups_, filter.channels, group_step, filter.outputs});

    const compute::Window& window = images.window;
    if (window.is_identity()) {
      product.rows *= window.input_pixels();
      return product;
    }
    for (const WindowAxis& axis : {window.width(), window.height(), window.depth()}) {
      const Index outputs = transposed_ ? axis.input : axis.output;
      product.window.push_back({axis, product.a.stride, tap_step, product.c.stride});
      product.rows *= outputs;
      product.a.stride *= transposed_ ? axis.output : axis.input;
      product.c.stride *= outputs;
      tap_step *= axis.taps;
    }
    if (window.depth().is_identity() && window.depth().input == 1) product.window.pop_back();
    return product;
  }

  [[nodiscard]] Step depthwise_step(const Sliding& images,
                                    const kernels::Epilogue& epilogue) const {
    return [=, this](const Call& call) {
      Sliding sliding = images;
      sliding.input = call.inputs[0];
      sliding.output = call.outputs[0];
      convolve_depthwise(context_, sliding, weights_in(call), ops::call_epilogue(epilogue, call));
    };
  }

  [[nodiscard]] Step product_step(std::vector<Part> parts) const {
    return [this, parts = std::move(parts)](const Call& call) {
      for (const Part& part : parts) {
        Product product = part.product;
        product.a.data = call.inputs[0];
        product.b.data = weights_in(call) + part.weights;
        product.c.data = call.output<float>(0) + part.output;
        product.epilogue = ops::call_epilogue(product.epilogue, call);
        multiply(context_, product);
      }
    };
  }

  ops::WindowAttributes attributes_;
  Index groups_;
  bool transposed_;
};

}  // namespace

Form product_form(const Request& request) {
  const Node& node = request.node;
  if (!request.has_floats(1)) return nullptr;
  if (node.is_internal("Linear")) return std::make_unique<Linear>(request);
  if (node.is("MatMul")) {
    return make_form(
        [&context = request.context](Binding& binding) { return bind_matmul(context, binding); },
        {.pays_for_transfers = true});
  }

  const bool transposed = node.op_type == "ConvTranspose";
  if ((transposed || node.op_type == "Conv") && request.has_rank_up_to(1, ops::kMostFastRank) &&
      ops::is_checked(node))
    return std::make_unique<Convolution>(request, transposed);
  return nullptr;
}

}  // namespace redshank::gpu
