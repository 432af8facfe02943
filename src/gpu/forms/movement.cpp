// Operators that move elements, or resample them.

#include <cstring>

#include "gpu/forms/form.h"
#include "gpu/walk.h"
#include "gpu/weigh.h"
#include "ops/addressing.h"
#include "ops/resize.h"
#include "value/device_tensor.h"

namespace redshank::gpu {
namespace {

using ops::Binding;
using ops::Call;
using ops::Step;

/// Whether the operator is a view, or has a step that is nothing but compute::Copy. Those serve
/// any memory as they are.
bool only_copies(const Request& request) {
  constexpr std::string_view kStandard[] = {
      "Concat", "DepthToSpace", "Expand", "Flatten", "Identity", "Pad",       "Reshape",
      "Slice",  "SpaceToDepth", "Split",  "Squeeze", "Tile",     "Transpose", "Unsqueeze"};
  constexpr std::string_view kInternal[] = {"GemmSide", "JoinHeads", "RepeatHeads", "SplitHeads"};
  const Node& node = request.node;
  if (node.is("Gather")) return request.uses[1].by_rule;
  if (node.is("Cast") || node.is("CastLike")) return node.inputs[0]->type == node.output()->type;
  return std::ranges::any_of(kStandard, [&](std::string_view name) { return node.is(name); }) ||
         std::ranges::any_of(kInternal,
                             [&](std::string_view name) { return node.is_internal(name); });
}

template <typename Indexing>
Form gather_form(const Request& request) {
  const Node& node = request.node;
  return make_form([&context = request.context, indexing = Indexing(node.attributes),
                    label = node.label(), element = element_of(node.inputs[0]->type),
                    index = element_of(node.inputs[1]->type)](Binding& binding) -> Step {
    compute::Addressing addressing = indexing.addressing(binding.input(0), binding.input(1));
    const Extents& shape = binding.output_shape(0);
    const Layout& output =
        binding.strided_output(0, Layout{shape, addressing.data_strides}.order());
    binding.describe_as_lookup();

    Launch bound{"gather"};
    bound.define("MEMBERS", addressing.chosen.rank())
        .define("WIDEN", index == Element::Int64 ? "" : "widen");
    addressing.choose({{1}, {0}}, 0);  // A list of parameters cannot be empty.
    bound.integer("member_stride", addressing.member_stride)
        .integers("chosen_extents", addressing.chosen.shape)
        .integers("chosen_strides", addressing.chosen.strides);

    return [=, &context,
            walk = Walk(shape, {output.strides, addressing.data_strides,
                                addressing.index_strides})](const Call& call) {
      Launch launch = bound;
      launch.write("y", call.outputs[0], element)
          .read("x", call.inputs[0], element)
          .read("indices", call.inputs[1], index);
      context.check_indices(launch, label);
      walk.run(context, std::move(launch));
    };
  });
}

/// Resize, one axis at a time.
class Resizing {
 public:
  Resizing(Context& context, const ops::ResizeGeometry& geometry, Layout input, Layout output)
      : context_(&context), input_(std::move(input)), output_(std::move(output)) {
    std::memcpy(&outside_, &geometry.outside, sizeof(outside_));
    for (std::size_t axis = 0; axis < geometry.axes.size(); ++axis) {
      const compute::ResizeAxis& own = geometry.axes[axis];
      if (own.is_identity()) continue;

      const compute::Taps taps = compute::taps_of(geometry.sampling, own);
      std::vector<float> weights(taps.weights.begin(), taps.weights.end());
      weights.resize(taps.positions.size(), 1);
      passes_.push_back({axis, own, {context, taps.count, taps.positions, weights}});
      if (geometry.sampling.coordinates != compute::Coordinates::CropAndResize) continue;

      const auto [first, last] = compute::outputs_within(own);
      margins_.push_back({axis, 0, first});
      margins_.push_back({axis, last, own.output - last});
    }

    // Those that shrink the array most go first.
    std::ranges::stable_sort(passes_, {}, [](const Pass& pass) {
      return static_cast<double>(pass.sizes.output) / static_cast<double>(pass.sizes.input);
    });
  }

  void operator()(const Call& call) const {
    const auto view = [](const Layout& layout, void* data) {
      return Tensor::borrow(ElementType::Float32, layout.shape, data, layout.strides);
    };
    Tensor from = view(input_, call.inputs[0]);
    for (const Pass& pass : passes_) {
      Extents shape(from.shape());
      shape[pass.axis] = pass.sizes.output;
      const Tensor to =
          &pass == &passes_.back()
              ? view(output_, call.outputs[0])
              : allocate_on(*context_, ElementType::Float32, Layout::dense(shape, output_.order()));
      weigh_axis(*context_, from, to, pass.axis, pass.taps);
      from = to;
    }

    for (const auto& [axis, first, count] : margins_) {
      Extents shape = output_.shape;
      shape[axis] = count;
      context_->copy({shape, &outside_, Extents(shape.size(), 0),
                      call.output<float>(0) + first * output_.strides[axis], output_.strides,
                      sizeof(float)});
    }
  }

 private:
  struct Pass {
    std::size_t axis;
    compute::ResizeAxis sizes;
    DeviceTaps taps;
  };

  /// A slab of the output that lies beyond the input.
  struct Margin {
    std::size_t axis;
    Index first;
    Index count;
  };

  Context* context_;
  Layout input_;
  Layout output_;
  std::vector<Pass> passes_;
  std::vector<Margin> margins_;
  float outside_ = 0;
};

Form resize_form(const Request& request) {
  return make_form([&context = request.context, &op = request.op](Binding& binding) -> Step {
    const ops::ResizeGeometry geometry = ops::resize_geometry(op, binding);
    const Layout& input = binding.input(0);
    if (std::ranges::all_of(geometry.axes, &compute::ResizeAxis::is_identity)) {
      binding.view(0, input.strides);
      return {};
    }
    to_word(checked_product(binding.output_shape(0)));  // before the taps take any memory
    binding.describe("resize by axes");
    return Resizing(context, geometry, input, binding.strided_output(0, input.order()));
  });
}

}  // namespace

Form movement_form(const Request& request) {
  const Node& node = request.node;
  if (only_copies(request)) {
    constexpr std::size_t kPadValue = 2;
    return make_form([&op = request.op](Binding& binding) { return op.bind(binding); },
                     {.host_input = node.is("Pad") ? std::optional(kPadValue) : std::nullopt});
  }
  if (node.is("Gather")) return gather_form<ops::BySlices>(request);
  if (node.is("GatherElements")) return gather_form<ops::ByElements>(request);
  if (node.is("GatherND")) return gather_form<ops::ByTuples>(request);
  return (node.is("Resize") || node.is("Upsample")) && request.has_floats(1) ? resize_form(request)
                                                                             : nullptr;
}

}  // namespace redshank::gpu
