#include "gpu/backend.h"

#include "gpu/forms/form.h"

namespace redshank::gpu {
namespace {

class GpuBackend final : public runtime::Backend {
 public:
  GpuBackend(const std::shared_ptr<Context>& context, Options chosen)
      : Backend(context, chosen), context_(*context) {}

  [[nodiscard]] Form form_of(const ops::Instance& instance) override {
    const Node& node = instance.node();
    const auto fits = [&](const Edge* edge) { return can_hold(edge); };
    if (node.custom || !std::ranges::all_of(node.inputs, fits) ||
        !std::ranges::all_of(node.outputs, fits))
      return nullptr;

    const Request request{context_, options.floats, instance.op(), node, instance.uses};
    for (const auto family : {product_form, movement_form, elementwise_form, normalization_form,
                              pooling_form, reduction_form, attention_form}) {
      if (Form form = family(request)) return form;
    }
    return nullptr;
  }

 private:
  /// As far as its size is known at load. Weights need some room to be padded.
  [[nodiscard]] bool can_hold(const Edge* edge) const {
    if (edge == nullptr) return true;
    constexpr double kPadded = 1.02;
    double bytes = kPadded * static_cast<double>(size_of(edge->type));
    for (const Dim size : edge->shape.value_or(Shape{}))
      bytes *= size.is_number() ? static_cast<double>(size.number()) : 1;
    return edge->type != ElementType::String &&
           bytes <= static_cast<double>(context_.limits().buffer_bytes);
  }

  Context& context_;
};

}  // namespace

std::shared_ptr<runtime::Backend> make_backend(const std::shared_ptr<Context>& context,
                                               runtime::Backend::Options options) {
  return std::make_shared<GpuBackend>(context, options);
}

}  // namespace redshank::gpu
