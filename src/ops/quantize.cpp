// Operators between real numbers and their quantised codes.

#include "ops/quantize.h"

#include "compute/quantize.h"
#include "ops/cast.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using compute::Granularity;
using compute::Quantization;

constexpr TypeSet kAnyFloats{kFloats, kNarrowFloats};

constexpr TypeSet kCodes = [] {
  using enum ElementType;
  return TypeSet{Int8,           UInt8,        Int16,          UInt16,
                 kTinyIntegers,  Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2,
                 Float8E5M2FNUZ, Float6E2M3,   Float6E3M2,     Float4E2M1};
}();

Quantization quantization(const Setup& setup) {
  const ElementType real = setup.type(0, {kAnyFloats, ElementType::Int32});
  const ElementType scale =
      setup.type(1, {kAnyFloats, ElementType::Int32, ElementType::Float8E8M0});
  const ElementType implied = setup.has_input(2) ? setup.type(2, kCodes) : ElementType::UInt8;
  const ElementType code = setup.type_attribute("output_dtype", kCodes, implied);
  if (setup.has_input(2) && code != implied) {
    fail(ErrorCode::InvalidGraph, "has {} as 'output_dtype', but its zero point is {}.",
         to_string(code), to_string(implied));
  }

  ElementType precision =
      setup.type_attribute("precision", {kAnyFloats, ElementType::Int32, scale}, scale);
  if (precision == ElementType::Int32) precision = ElementType::Float64;
  if (precision == ElementType::Float8E8M0) precision = ElementType::Float32;
  return {real, scale, code, precision, float8_rounding(setup)};
}

Quantization dequantization(const Setup& setup) {
  constexpr TypeSet kResults{ElementType::Float32, kNarrowFloats};
  const ElementType code = setup.type(0, {kCodes, ElementType::Int32});
  const ElementType scale = setup.type(1, {kResults, ElementType::Float8E8M0});
  if (setup.has_input(2) && setup.type(2) != code) {
    fail(ErrorCode::InvalidGraph, "needs a zero point of its input's type, {}, not {}.",
         to_string(code), to_string(setup.type(2)));
  }
  return {setup.type_attribute("output_dtype", kResults, scale), scale, code};
}

enum class Direction { Quantize, Dequantize };

/// QuantizeLinear and DequantizeLinear. The output keeps the input's memory order.
class LinearQuantization final : public Operator {
 public:
  LinearQuantization(Setup& setup, Direction direction)
      : quantizes_(direction == Direction::Quantize),
        plan_(quantizes_ ? quantization(setup) : dequantization(setup)),
        axis_(setup.attributes().get<Index>("axis", 1)),
        block_(setup.attributes().get<Index>("block_size", 0)) {
    if (block_ < 0) fail(ErrorCode::InvalidGraph, "has the negative block_size {}.", block_);
    setup.output(0, quantizes_ ? plan_.code_type : plan_.real_type);
  }

  void infer(Inference& in) const override {
    const auto may_be_single = [&](std::size_t i) {
      return in.rank(i) <= 1 && !differ(product(in.shape(i)), 1);
    };
    if (!may_be_single(1)) in.require_shape(1, parameter_shape(in.shape(0)));
    if (in.has_input(2) && !(may_be_single(1) && may_be_single(2)))
      in.require_shape(2, in.shape(1));
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const AxisOrder order = binding.input(0).order();
    const Layout& layout = binding.dense_input(0, order);
    binding.dense_output(0, order);

    Quantization plan = plan_;
    plan.granularity = {.inner = layout.size()};
    if (binding.input(1).size() > 1) {
      plan.granularity = granularity(layout);
      for (std::size_t i = 1; i <= 2 && binding.has_input(i); ++i)
        binding.dense_input(i, block_ > 0 ? order : row_major(1));
    }

    binding.scratch(plan.scratch_bytes());
    return [this, plan](const Call& call) {
      const Quantization::Operands operands{call.inputs[0], call.inputs[1], call.input<void>(2),
                                            call.outputs[0], call.scratch};
      quantizes_ ? plan.quantize(operands, call.crew) : plan.dequantize(operands, call.crew);
    };
  }

 private:
  /// The shape of the scales, if there are several.
  [[nodiscard]] Shape parameter_shape(Shape shape) const {
    Dim& extent = shape[resolve_axis(axis_, shape.size())];
    if (block_ == 0) return {extent};
    extent = extent.is_number() ? ceil_div(extent.number(), block_) : Dim::unknown();
    return shape;
  }

  [[nodiscard]] Granularity granularity(const Layout& dense) const {
    const std::size_t axis = resolve_axis(axis_, dense.rank());
    const Index extent = dense.shape[axis];
    const Index inner = extent > 1 ? dense.strides[axis] : dense.size();
    return {dense.size() / (extent * inner), extent, inner, block_};
  }

  bool quantizes_;
  Quantization plan_;
  Index axis_;
  Index block_;
};

class DynamicQuantizeLinear final : public Operator {
 public:
  explicit DynamicQuantizeLinear(Setup& setup) {
    setup.output(0, ElementType::UInt8);
    setup.output(1, setup.type(0, ElementType::Float32));
    setup.output(2, ElementType::UInt8);
  }

  void infer(Inference& in) const override {
    in.output(0, in.shape(0));
    in.output(1, {});
    in.output(2, {});
  }

  Step bind(Binding& binding) const override {
    const AxisOrder order = binding.input(0).order();
    const Index count = binding.dense_input(0, order).size();
    binding.dense_output(0, order);
    binding.dense_output(1);
    binding.dense_output(2);

    const Quantization plan{.real_type = ElementType::Float32,
                            .scale_type = ElementType::Float32,
                            .code_type = ElementType::UInt8,
                            .granularity = {.inner = count}};
    binding.scratch(plan.scratch_bytes());
    return [plan, count](const Call& call) {
      const auto fit = compute::fit_byte_quantization(call.input<float>(0), count, call.crew);
      plan.quantize({call.inputs[0], &fit.scale, &fit.zero_point, call.outputs[0], call.scratch},
                    call.crew);
      *call.output<float>(1) = fit.scale;
      *call.output<std::uint8_t>(2) = fit.zero_point;
    };
  }
};

constexpr std::string_view kIntegerNote =
    "It is exact, where ONNX Runtime's sums saturate on some processors, but has no fast kernel.";
constexpr std::string_view kQLinearNote =
    "It scales exact sums in float64, so near a tie it may differ by one from ONNX Runtime, which "
    "uses float32. It has no fast kernel.";

constexpr Definition kOperators[] = {
    {.name = "DequantizeLinear",
     .make = make<LinearQuantization, Direction::Dequantize>,
     .inputs = {2, 3},
     .widening = Widening::Never,
     .note = "It multiplies in float32, and then rounds to a narrower output."},
    {.name = "DynamicQuantizeLinear", .make = make<DynamicQuantizeLinear>, .outputs = 3},
    {.name = "QuantizeLinear",
     .make = make<LinearQuantization, Direction::Quantize>,
     .inputs = {2, 3},
     .widening = Widening::Never,
     .note = "NaN gives the least integer code. It divides in float64 by an int32 scale, and in "
             "float32 by a float8e8m0."},

    {.name = "DequantizePacked",
     .make = make_dequantize_packed,
     .note = "The seven IQ1, IQ2 and IQ3 formats, which need GGML's codebooks, are refused."},
    {.name = "Pack", .make = make_pack, .note = "A code that is out of range is an error."},
    {.name = "Unpack", .make = make_unpack, .inputs = 2},

    {.name = "ConvInteger", .make = make_integer_product, .inputs = {2, 4}, .note = kIntegerNote},
    {.name = "MatMulInteger", .make = make_integer_product, .inputs = {2, 4}, .note = kIntegerNote},
    {.name = "QLinearConv",
     .make = make_qlinear_product,
     .inputs = {8, 9},
     .widening = Widening::Never,
     .note = kQLinearNote},
    {.name = "QLinearMatMul",
     .make = make_qlinear_product,
     .inputs = 8,
     .widening = Widening::Never,
     .note = kQLinearNote},
    {.name = "AlignParameter",
     .make = make_align_parameter,
     .inputs = {1, 3},
     .domain = kInternalDomain},
};

}  // namespace

std::span<const Definition> quantize_operators() { return kOperators; }

}  // namespace redshank::ops
