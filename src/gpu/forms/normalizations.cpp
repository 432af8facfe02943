// Operators that rescale elements by statistics, their own or stored ones.

#include "gpu/forms/form.h"
#include "gpu/lines.h"
#include "gpu/map.h"
#include "ops/lines.h"
#include "ops/normalization.h"

namespace redshank::gpu {
namespace {

using ops::Binding;
using ops::Call;
using ops::read_epsilon;
using ops::Step;

Step bind_layer(Context& context, Binding& binding, Index given_axis, float epsilon, bool centre) {
  const Layout layout = binding.dense_input(0);
  const std::size_t axis = ops::resolve_axis(given_axis, layout.rank());
  const Index rows = checked_product(layout.shape.slice(0, axis));
  const Index columns = checked_product(layout.shape.slice(axis));
  for (const std::size_t i : {0, 1, 2}) {
    if (binding.has_output(i)) binding.dense_output(i);
  }
  binding.describe(centre ? "layer norm" : "RMS norm");

  // Parameters with an element for each column are applied at once, and any others in a second
  // pass.
  Extents by_column = layout.strides;
  std::fill_n(by_column.begin(), axis, 0);
  std::vector<Extents> strides{layout.strides, layout.strides};
  bool are_rows = true;
  for (std::size_t i = 1; i < 3 && binding.has_input(i); ++i) {
    const Extents& own =
        strides.emplace_back(binding.dense_input(i).broadcast_strides(layout.shape));
    for (std::size_t k = 0; k < own.size(); ++k)
      are_rows &= layout.shape[k] == 1 || own[k] == by_column[k];
  }

  return [=, &context, walk = Walk(layout.shape, strides)](const Call& call) {
    const void* const bias = call.input<void>(2);
    normalize_rows(context,
                   {call.inputs[0], call.outputs[0], are_rows ? call.inputs[1] : nullptr,
                    are_rows ? bias : nullptr, epsilon},
                   rows, columns, centre, centre ? call.output<void>(1) : nullptr,
                   call.output<void>(centre ? 2 : 1));
    if (are_rows) return;

    SmallVector<void*> operands{call.outputs[0]};
    operands.append(call.inputs.subspan(1, bias != nullptr ? 2 : 1));
    map_floats(context, walk, Launch{}, "", bias != nullptr ? "x0 * x1 + x2" : "x0 * x1", operands,
               call.outputs[0]);
  };
}

Form layer_form(const Request& request) {
  const Node& node = request.node;
  return make_form([&context = request.context, axis = node.attributes.get<Index>("axis", -1),
                    epsilon = read_epsilon(node),
                    centre = node.is("LayerNormalization")](Binding& binding) {
    return bind_layer(context, binding, axis, epsilon, centre);
  });
}

Form batch_form(const Request& request) {
  return make_form([&context = request.context,
                    epsilon = read_epsilon(request.node)](Binding& binding) -> Step {
    const Layout& input = binding.input(0);
    std::vector<Extents> strides{binding.strided_output(0, input.order()).strides, input.strides};
    for (const std::size_t i : {1, 2, 3, 4}) {
      Extents& own = strides.emplace_back(binding.input(i).strides);
      own.insert_at(0, 0);
      own.resize(input.rank(), 0);
    }
    binding.allow_in_place(0);
    binding.describe("batch norm", 3 * static_cast<double>(input.size()));

    return [&context, epsilon, walk = Walk(input.shape, strides)](const Call& call) {
      Launch launch{};
      launch.real("epsilon", epsilon);
      map_floats(context, walk, std::move(launch), "", "(x0 - x3) * (x1 / root(x4 + epsilon)) + x2",
                 call.inputs, call.outputs[0]);
    };
  });
}

Form group_form(const Request& request) {
  const Attributes& attributes = request.node.attributes;
  return make_form([&context = request.context, epsilon = read_epsilon(request.node),
                    groups = attributes.get<Index>("num_groups", 0),
                    shared = attributes.flag("shared_parameters")](Binding& binding) -> Step {
    const AxisOrder order = channels_last(binding.input(0).rank());
    const Extents& shape = binding.dense_input(0, order).shape;
    binding.dense_output(0, order);
    binding.dense_input(1);
    binding.dense_input(2);
    binding.describe("group norm");

    return [=, &context, images = Extents{shape[0], shape[1], checked_product(shape.slice(2))}](
               const Call& call) {
      normalize_groups(context,
                       {call.inputs[0], call.outputs[0], call.inputs[1], call.inputs[2], epsilon},
                       images, groups > 0 ? groups : images[1], shared);
    };
  });
}

Form local_response_form(const Request& request) {
  return make_form([&context = request.context,
                    form = ops::read_local_response(request.node)](Binding& binding) -> Step {
    const ops::InputLines input = ops::input_lines(binding, {1});
    binding.dense_output(0, input.order);
    binding.describe("local response");
    return [&context, form, lines = input.lines](const Call& call) {
      local_response(context, form, lines, call.inputs[0], call.outputs[0]);
    };
  });
}

}  // namespace

Form normalization_form(const Request& request) {
  const Node& node = request.node;
  if (!request.has_floats(node.inputs.size())) return nullptr;
  if (node.is("LayerNormalization") || node.is("RMSNormalization") ||
      node.is("SimplifiedLayerNormalization"))
    return layer_form(request);
  if (node.is("BatchNormalization")) return batch_form(request);
  if (node.is("GroupNormalization") || node.is("InstanceNormalization")) return group_form(request);
  return node.is("LRN") ? local_response_form(request) : nullptr;
}

}  // namespace redshank::gpu
