#include "ops/pooling.h"

#include "gpu/forms/form.h"
#include "gpu/window.h"
#include "ops/epilogue.h"

namespace redshank::gpu {
namespace {

ops::Step bind_pool(Context& context, const compute::Pool& form, ops::Binding& binding) {
  const Extents& shape = binding.output_shape(0);
  const AxisOrder order = channels_last(shape.size());
  Sliding images{.window = {},
                 .images = shape[0],
                 .channels = shape[1],
                 .input = nullptr,
                 .input_stride = binding.input_rows(0, order),
                 .output = nullptr,
                 .output_stride = binding.output_rows(0, order)};
  std::ranges::copy_backward(form.axes, images.window.axes.end());
  if (binding.has_output(1)) binding.dense_output(1, order);
  binding.describe("pool", static_cast<double>(checked_product(shape)) * form.taps());

  return [&context, form, images](const ops::Call& call) {
    Sliding sliding = images;
    sliding.input = call.inputs[0];
    sliding.output = call.outputs[0];
    pool(context, sliding, form.kind, static_cast<float>(form.power));

    sliding.output = call.output<void>(1);
    if (sliding.output != nullptr) find_maxima(context, sliding, form.column_major);
  };
}

}  // namespace

Form pooling_form(const Request& request) {
  const Node& node = request.node;
  const bool has_window =
      node.is("MaxPool") || node.is("AveragePool") || node.is("LpPool") ||
      (node.is("GlobalLpPool") && ops::read_power(node) != 1 && ops::read_power(node) != 2);
  if (!has_window || !request.has_floats(1) || !request.has_rank_up_to(0, ops::kMostFastRank))
    return nullptr;
  return make_form([&context = request.context, &op = request.op](ops::Binding& binding) {
    return bind_pool(context, ops::pool_geometry(op, binding), binding);
  });
}

}  // namespace redshank::gpu
