#include "ops/pointwise.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/made_once.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Formula;
using kernels::BinaryKind;
using kernels::Unary;
using kernels::UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// In a node's attributes, an instruction is four integers and two floats.
constexpr Index kIsBinary = 1;

/// The value of a constant input of one element that cannot raise the rank of input 0.
std::optional<double> scalar_input(const Node& node, std::size_t i) {
  const Tensor& value = node.inputs[i]->constant;
  if (!value || value.size() != 1 || !kNumbers.contains(value.type())) return std::nullopt;
  const std::optional<Shape>& shape = node.inputs[0]->shape;
  if (value.shape().size() > (shape ? shape->size() : 0)) return std::nullopt;
  return read_numbers(value)[0];
}

std::optional<Unary> clip_function(const Node& node) {
  const std::optional<double> low = node.input(1) != nullptr ? scalar_input(node, 1) : -kInfinity;
  const std::optional<double> high = node.input(2) != nullptr ? scalar_input(node, 2) : kInfinity;
  if (!low || !high) return std::nullopt;
  return Unary{UnaryKind::Clamp, static_cast<float>(*low), static_cast<float>(*high)};
}

std::optional<Unary> power_function(const Node& node) {
  const std::optional<double> exponent = scalar_input(node, 1);
  if (exponent == 1.0) return Unary{UnaryKind::Identity};
  if (exponent == 2.0) return Unary{UnaryKind::Square};
  if (exponent == 3.0) return Unary{UnaryKind::Cube};
  if (exponent == -1.0) return Unary{UnaryKind::Reciprocal};
  return std::nullopt;
}

Unary gelu_function(const Node& node) {
  const auto approximate = node.attributes.get<std::string>("approximate", "none");
  if (approximate != "none" && approximate != "tanh") {
    fail(ErrorCode::InvalidGraph, "has the unknown approximation '{}'.", approximate);
  }
  return {approximate == "tanh" ? UnaryKind::GeluTanh : UnaryKind::Gelu};
}

std::optional<Unary> standard_unary(const Node& node) {
  if (node.is("Clip")) return clip_function(node);
  if (node.is("Pow")) return power_function(node);
  return activation_of(node);
}

/// Celu is Elu, once negative arguments have been divided by alpha.
std::optional<Formula> celu_formula(const Node& node) {
  const auto alpha = node.attributes.get<float>("alpha", 1);
  if (alpha == 1) return Formula{1, {{Unary{UnaryKind::Elu, 1}}}};
  if (alpha < 0 || !std::isnormal(alpha)) return std::nullopt;
  return Formula{1, {{Unary{UnaryKind::LeakyRelu, 1 / alpha}}, {Unary{UnaryKind::Elu, alpha}, 1}}};
}

std::optional<BinaryKind> standard_binary(const Node& node) {
  using enum BinaryKind;
  const auto& kinds = made_once([] {
    return std::map<std::string_view, BinaryKind>{
        {"Add", Add},    {"Sum", Add}, {"Sub", Subtract}, {"Mul", Multiply},
        {"Div", Divide}, {"Min", Min}, {"Max", Max},      {"PRelu", PRelu}};
  });
  const auto found = kinds.find(node.op_type);
  return found != kinds.end() ? std::optional(found->second) : std::nullopt;
}

Formula decode(const Node& node) {
  const auto codes = node.attributes.get<Integers>("codes");
  const auto parameters = node.attributes.get<Floats>("parameters");

  Formula formula{node.inputs.size()};
  for (std::size_t i = 0; i < codes.size() / 4; ++i) {
    const Index* const code = &codes[4 * i];
    Formula::Instruction& instruction = formula.instructions.emplace_back();
    if (code[0] == kIsBinary) {
      instruction.function = static_cast<BinaryKind>(code[1]);
    } else {
      instruction.function =
          Unary{static_cast<UnaryKind>(code[1]), parameters[2 * i], parameters[2 * i + 1]};
    }
    instruction.a = code[2];
    instruction.b = code[3];
  }
  return formula;
}

class FormulaOperator final : public Operator {
 public:
  FormulaOperator(Setup& setup, Formula formula) : formula_(std::move(formula)) {
    setup.output(0, ElementType::Float32);
    for (std::size_t i = formula_.inputs; i < setup.input_count(); ++i) setup.ignore_elements(i);
  }

  void infer(Inference& in) const override {
    in.output(0, in.broadcast_inputs(0, formula_.inputs));
  }

  Step bind(Binding& binding) const override {
    const Extents& shape = binding.output_shape(0);
    const AxisOrder order = choose_order(binding);
    binding.output_rows(0, order);

    std::vector<Extents> strides{binding.outputs[0].layout.strides};
    strides.reserve(formula_.inputs + 1);
    for (std::size_t i = 0; i < formula_.inputs; ++i) {
      if (binding.input_shape(i) == shape) {
        binding.allow_in_place(i);

        // A transposing copy is far quicker than gathering element by element.
        const Index step = order.empty() ? 0 : binding.input(i).strides[order.back()];
        if (step != 0 && step != 1) binding.dense_input(i, order);
      }
      strides.push_back(binding.input(i).broadcast_strides(shape));
    }

    compute::Pointwise pointwise(formula_, shape, strides, binding.threads());
    binding.scratch(pointwise.scratch_bytes());
    binding.describe("vector formula", static_cast<double>(checked_product(shape) *
                                                           std::ssize(formula_.instructions)));
    return [pointwise = std::move(pointwise)](const Call& call) {
      pointwise(call.inputs, call.output<float>(0), call.scratch, call.crew);
    };
  }

 private:
  /// The memory order of the largest input, with the axes of extent 1 out of the way.
  [[nodiscard]] AxisOrder choose_order(const Binding& binding) const {
    std::size_t largest = 0;
    for (std::size_t i = 1; i < formula_.inputs; ++i) {
      if (binding.input(i).size() > binding.input(largest).size()) largest = i;
    }

    const Extents& shape = binding.output_shape(0);
    const AxisOrder natural =
        Layout{shape, binding.input(largest).broadcast_strides(shape)}.order();
    AxisOrder order;
    for (const bool trivial : {true, false}) {
      for (const std::size_t axis : natural) {
        if ((shape[axis] == 1) == trivial) order.push_back(axis);
      }
    }
    return order;
  }

  Formula formula_;
};

constexpr Definition kOperators[] = {
    {.name = "Formula",
     .make = make_formula_operator,
     .inputs = {1, kAnyNumber},
     .domain = kInternalDomain},
};

}  // namespace

std::optional<Unary> activation_named(std::string_view name) {
  using enum UnaryKind;
  const auto& functions = made_once([] {
    return std::map<std::string_view, Unary>{
        {"Abs", {Abs}},
        {"Elu", {Elu, 1}},
        {"Erf", {Erf}},
        {"Exp", {Exp}},
        {"HardSigmoid", {HardSigmoid, 0.2F, 0.5F}},
        {"HardSwish", {HardSwish, 1.0F / 6, 0.5F}},
        {"LeakyRelu", {LeakyRelu, 0.01F}},
        {"Log", {Log}},
        {"Mish", {Mish}},
        {"Neg", {Negate}},
        {"Reciprocal", {Reciprocal}},
        {"Relu", {Clamp, 0, kInfinity}},
        {"Sigmoid", {Sigmoid}},
        {"Softplus", {Softplus}},
        {"Sqrt", {Sqrt}},
        {"Swish", {Swish, 1}},
        {"Tanh", {Tanh}},
    };
  });
  const auto found = functions.find(name);
  return found != functions.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Unary> activation_of(const Node& node) {
  if (node.is("Gelu")) return gelu_function(node);

  std::optional<Unary> function = activation_named(node.op_type);
  if (function && !node.is("Relu") && !node.is("HardSwish")) {
    function->alpha = node.attributes.get<float>("alpha", function->alpha);
    function->beta = node.attributes.get<float>("beta", function->beta);
  }
  return function;
}

std::optional<Formula> formula_of(const Node& node) {
  const auto is_float = [](const Edge* edge) {
    return edge != nullptr && edge->type == ElementType::Float32;
  };
  if (node.is_internal("Formula")) return decode(node);
  if (!node.domain.empty() || !is_float(node.input(0))) return std::nullopt;
  if (node.is("Celu")) return celu_formula(node);
  if (const std::optional<Unary> function = standard_unary(node)) return Formula{1, {{*function}}};

  const std::optional<BinaryKind> kind = standard_binary(node);
  const std::size_t count = node.inputs.size();
  if (!kind || count < 2 || !std::ranges::all_of(node.inputs, is_float)) return std::nullopt;

  Formula formula{count};
  for (std::size_t i = 1; i < count; ++i)
    formula.instructions.push_back({*kind, i == 1 ? 0 : count + i - 2, i});
  return formula;
}

std::optional<Unary> unary_of(const Node& node) {
  const std::optional<Formula> formula = formula_of(node);
  if (!formula || formula->inputs != 1 || formula->instructions.size() != 1) return std::nullopt;
  const auto* function = std::get_if<Unary>(&formula->instructions[0].function);
  return function != nullptr ? std::optional(*function) : std::nullopt;
}

std::unique_ptr<Operator> make_formula_operator(Setup& setup) {
  std::optional<Formula> formula = formula_of(setup.node());
  return formula ? std::make_unique<FormulaOperator>(setup, std::move(*formula)) : nullptr;
}

Node formula_node(const Formula& formula) {
  Integers codes;
  Floats parameters;
  for (const Formula::Instruction& instruction : formula.instructions) {
    if (const auto* unary = std::get_if<Unary>(&instruction.function)) {
      codes.insert(codes.end(), {0, static_cast<Index>(unary->kind)});
      parameters.insert(parameters.end(), {unary->alpha, unary->beta});
    } else {
      codes.insert(codes.end(),
                   {kIsBinary, static_cast<Index>(std::get<BinaryKind>(instruction.function))});
      parameters.insert(parameters.end(), {0, 0});
    }
    codes.insert(codes.end(),
                 {static_cast<Index>(instruction.a), static_cast<Index>(instruction.b)});
  }
  return {.op_type = "Formula",
          .domain = std::string(kInternalDomain),
          .attributes = {{"codes", codes}, {"parameters", parameters}}};
}

std::span<const Definition> pointwise_operators() { return kOperators; }

}  // namespace redshank::ops
