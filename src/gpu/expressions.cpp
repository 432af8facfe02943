#include "gpu/expressions.h"

#include <limits>

namespace redshank::gpu {
namespace {

using kernels::UnaryKind;

/// {0} is the argument, {1} alpha and {2} beta.
std::string_view form_of(UnaryKind kind) {
  using enum UnaryKind;
  switch (kind) {
    case Identity: return "{0}";
    case Abs: return "ABS({0})";
    case Clamp: return "within({0}, {1}, {2})";
    case Cube: return "{0} * {0} * {0}";
    case Elu: return "CHOOSE(LESS({0}, ZEROS), {1} * exp_less_one({0}), {0})";
    case Erf: return "error_function({0})";
    case Exp: return "exp({0})";
    case Gelu: return "gelu({0})";
    case GeluTanh: return "{0} * sigmoid(1.59576912f * {0} * (1.0f + 0.044715f * {0} * {0}))";
    case HardSigmoid: return "within({1} * {0} + {2}, 0.0f, 1.0f)";
    case HardSwish: return "{0} * within({1} * {0} + {2}, 0.0f, 1.0f)";
    case LeakyRelu: return "CHOOSE(LESS({0}, ZEROS), {1} * {0}, {0})";
    case Log: return "logarithm({0})";
    case Mish: return "{0} * hyperbolic_tangent(softplus({0}))";
    case Negate: return "-{0}";
    case Reciprocal: return "1.0f / {0}";
    case Sigmoid: return "sigmoid({0})";
    case Softplus: return "softplus({0})";
    case Sqrt: return "root({0})";
    case Square: return "{0} * {0}";
    case Swish: return "{0} * sigmoid({1} * {0})";
    case Tanh: return "hyperbolic_tangent({0})";
  }
  return {};
}

std::string_view form_of(kernels::BinaryKind kind) {
  using enum kernels::BinaryKind;
  switch (kind) {
    case Add: return "{0} + {1}";
    case Subtract: return "{0} - {1}";
    case Multiply: return "{0} * {1}";
    case Divide: return "{0} / {1}";
    case Min: return "smaller({0}, {1})";
    case Max: return "larger({0}, {1})";
    case PRelu: return "CHOOSE(LESS({0}, ZEROS), {0} * {1}, {0})";
  }
  return {};
}

}  // namespace

std::string unary_expression(Launch& launch, kernels::Unary function, std::string_view x,
                             std::string_view suffix) {
  const std::string alpha = text("alpha{}", suffix);
  const std::string beta = text("beta{}", suffix);
  launch.real(alpha, function.alpha).real(beta, function.beta);
  return format_arguments(form_of(function.kind), fmt::make_format_args(x, alpha, beta));
}

std::string binary_expression(kernels::BinaryKind kind, std::string_view a, std::string_view b) {
  return format_arguments(form_of(kind), fmt::make_format_args(a, b));
}

void add_epilogue(Launch& launch, const kernels::Epilogue& epilogue, Index columns) {
  // No activation shares its program with Relu.
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const kernels::Unary activation = epilogue.activation.kind == UnaryKind::Identity
                                        ? kernels::Unary{UnaryKind::Clamp, -kInfinity, kInfinity}
                                        : epilogue.activation;
  launch.sources.insert_at(0, "epilogue");
  launch.define("ACTIVATION", unary_expression(launch, activation, "x", ""));
  launch.read4("bias", epilogue.bias, are_fours(columns))
      .read4("residual", epilogue.residual.data, are_fours(columns, epilogue.residual.stride))
      .integer("has_bias", epilogue.bias != nullptr ? 1 : 0)
      .integer("has_residual", epilogue.residual.data != nullptr ? 1 : 0)
      .integer("residual_stride", epilogue.residual.stride)
      .integer("residual_last", epilogue.residual_last ? 1 : 0);
}

}  // namespace redshank::gpu
