// Operators that change the type of elements.

#include <utility>

#include "compute/convert.h"
#include "ops/elementwise.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

Dim value_rule(std::span<const Dim> x) { return x[0]; }

Dim truth_rule(std::span<const Dim> x) {
  if (x[0].is_number()) return x[0] == 0 ? 0 : 1;
  return (x[0] - 1).is_nonnegative() ? 1 : Dim::unknown();
}

class Cast final : public Elementwise {
 public:
  Cast(Setup& setup, ElementType to)
      : Elementwise(setup, conversion(setup.type(0), to)), is_view_(setup.type(0) == to) {}

  Step bind(Binding& binding) const override {
    if (!is_view_) return Elementwise::bind(binding);
    binding.view(0, binding.input(0).strides);
    return {};
  }

 private:
  static Function conversion(ElementType from, ElementType to) {
    const auto kernel = [from, to](const Batch& batch) {
      compute::convert(from, batch.inputs[0], to, batch.out, batch.count);
    };
    return {to, kernel, to == ElementType::Bool ? truth_rule : value_rule};
  }

  bool is_view_;
};

std::unique_ptr<Operator> make_cast(Setup& setup) {
  const auto number = setup.attributes().get<Index>("to");
  const auto to = static_cast<ElementType>(number);
  if (!std::in_range<int>(number) || !kAllTypes.contains(to)) {
    fail(ErrorCode::NotImplemented, "is not implemented for ONNX's element type {} as its target.",
         number);
  }
  return std::make_unique<Cast>(setup, to);
}

std::unique_ptr<Operator> make_cast_like(Setup& setup) {
  setup.ignore_elements(1);
  return std::make_unique<Cast>(setup, setup.type(1));
}

constexpr Definition kOperators[] = {
    {.name = "Cast", .make = make_cast, .since = 6, .widening = Widening::Never},
    {.name = "CastLike", .make = make_cast_like, .inputs = 2, .widening = Widening::Never},
};

}  // namespace

std::span<const Definition> cast_operators() { return kOperators; }

}  // namespace redshank::ops
