// Operators between real numbers and their quantised codes.

#include "ops/quantize.h"

#include <array>

#include "base/cpu.h"
#include "compute/quantize.h"
#include "ops/cast.h"
#include "ops/elementwise.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using compute::Granularity;
using compute::Quantization;
using kernels::BinaryKind;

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

    return [count](const Call& call) {
      const auto* const values = call.input<float>(0);
      const kernels::ByteCoding coding = compute::fit_byte_coding(values, count, call.crew);
      compute::quantize_bytes(values, call.output<std::uint8_t>(0), count, coding, call.crew);
      *call.output<float>(1) = coding.scale;
      *call.output<std::uint8_t>(2) = static_cast<std::uint8_t>(coding.zero_point);
    };
  }
};

std::unique_ptr<Operator> make_lookup(Setup& setup) {
  std::array<std::uint8_t, 256> table{};
  std::ranges::transform(setup.attributes().get<Integers>("table"), table.begin(),
                         [](Index code) { return static_cast<std::uint8_t>(code); });

  const auto kernel = [table](const Batch& batch) {
    active_kernels().quantize->look_up_codes({table.data(), batch.input<std::uint8_t>(0),
                                              static_cast<std::uint8_t*>(batch.out), batch.count});
  };
  return make_elementwise(setup, {setup.type_attribute("to", kByteCodes), kernel});
}

template <BinaryKind Kind>
std::unique_ptr<Operator> make_code_arithmetic(Setup& setup) {
  const Node& node = setup.node();
  const kernels::ZipCodes form{
      .kind = Kind,
      .a_coding = read_coding(node, "a"),
      .b_coding = read_coding(node, "b"),
      .out_coding = read_coding(node, "y"),
      .least = static_cast<std::int32_t>(node.attributes.get<Index>("least")),
      .most = static_cast<std::int32_t>(node.attributes.get<Index>("most"))};

  const auto kernel = [form](const Batch& batch) {
    kernels::ZipCodes zip = form;
    zip.a = batch.input<std::uint8_t>(0);
    zip.b = batch.input<std::uint8_t>(1);
    zip.out = static_cast<std::uint8_t*>(batch.out);
    zip.count = batch.count;
    active_kernels().quantize->zip_codes(zip);
  };
  return make_elementwise(setup, {type_of(form.out_coding), kernel});
}

constexpr std::string_view kIntegerNote =
    "It is exact, where ONNX Runtime's sums saturate on some processors. Weights that are not "
    "constants are multiplied at the speed of float32.";
constexpr std::string_view kQLinearNote =
    "Its sums are exact, where ONNX Runtime's saturate on some processors, and are scaled in "
    "float32. Weights that are not constants are multiplied at the speed of float32.";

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
    {.name = "ExactMatMul", .make = make_exact_matmul, .inputs = 2, .domain = kInternalDomain},

    {.name = "Lookup", .make = make_lookup, .domain = kInternalDomain},
    {.name = "QuantizedAdd",
     .make = make_code_arithmetic<BinaryKind::Add>,
     .inputs = 2,
     .domain = kInternalDomain},
    {.name = "QuantizedMul",
     .make = make_code_arithmetic<BinaryKind::Multiply>,
     .inputs = 2,
     .domain = kInternalDomain},
    {.name = "QuantizedSub",
     .make = make_code_arithmetic<BinaryKind::Subtract>,
     .inputs = 2,
     .domain = kInternalDomain},
};

}  // namespace

kernels::ByteCoding read_coding(const Node& node, const std::string& operand) {
  const Attributes& attributes = node.attributes;
  return {attributes.get<float>(operand + "_scale"),
          static_cast<std::int32_t>(attributes.get<Index>(operand + "_zero_point")),
          attributes.flag(operand + "_signed")};
}

void write_coding(Node& node, const std::string& operand, const kernels::ByteCoding& coding) {
  node.attributes.set(operand + "_scale", coding.scale);
  node.attributes.set(operand + "_zero_point", Index{coding.zero_point});
  node.attributes.set(operand + "_signed", Index{coding.is_signed ? 1 : 0});
}

bool is_single(const Edge* parameter) {
  if (parameter == nullptr) return true;
  if (parameter->shape) return parameter->shape->size() <= 1 && product(*parameter->shape) == 1;

  // No shape rule runs while its input's rank is unknown.
  const Node* const source = parameter->producer;
  return source != nullptr && source->is("DynamicQuantizeLinear") && source->output() != parameter;
}

std::span<const Definition> quantize_operators() { return kOperators; }

}  // namespace redshank::ops
