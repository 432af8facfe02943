// Activation functions. In float32 nearly all run as formulas on the vector kernels, themselves or
// by their parts; this file holds what serves the rest.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "compute/scalar.h"
#include "ops/composite.h"
#include "ops/elementwise.h"
#include "ops/microsoft.h"
#include "ops/old_broadcast.h"
#include "ops/pointwise.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

double sigmoid(double x) {
  const double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

/// An activation of the vector kernels, in float64.
double activate(const kernels::Unary& function, double x) {
  constexpr double kGeluSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const double alpha = function.alpha;

  using enum kernels::UnaryKind;
  switch (function.kind) {
    case Elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case GeluTanh: return x * sigmoid(2 * kGeluSlope * (x + 0.044715 * x * x * x));
    case HardSigmoid: return std::clamp(alpha * x + function.beta, 0.0, 1.0);
    case HardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case LeakyRelu: return x < 0 ? alpha * x : x;
    case Mish: return x * std::tanh(softplus(x));
    case Sigmoid: return sigmoid(x);
    case Softplus: return softplus(x);
    case Swish: return x * sigmoid(alpha * x);
    default: fail(ErrorCode::NotImplemented, "is not implemented for float64.");
  }
}

std::unique_ptr<Operator> make_in_float64(Setup& setup) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only activations come here
  const kernels::Unary function = *activation_of(setup.node());
  return make_mapping<ElementType::Float64>(setup, [=](double x) { return activate(function, x); });
}

std::unique_ptr<Operator> make_relu(Setup& setup) {
  return make_mapping<TypeSet{ElementType::Float64, kSignedIntegers}>(
      setup, []<typename T>(T x) { return x < 0 ? T{0} : x; });
}

std::unique_ptr<Operator> make_general_prelu(Setup& setup) {
  constexpr TypeSet kTypes{ElementType::Float64, kIndices, ElementType::UInt32,
                           ElementType::UInt64};
  return make_mapping<kTypes, 2>(setup, []<typename T>(T x, T slope) {
    return std::less{}(x, T{0}) ? compute::kMultiply(x, slope) : x;
  });
}

std::unique_ptr<Operator> make_prelu(Setup& setup) {
  std::unique_ptr<Operator> prelu = formula_or<make_general_prelu>(setup);

  // Before opset 7, a vector holds a slope for each channel.
  const std::optional<Shape>& x = setup.node().inputs[0]->shape;
  const std::optional<Shape>& slope = setup.node().inputs[1]->shape;
  const bool by_channel = setup.opset() < 7 && x && x->size() > 2 && slope && slope->size() == 1;
  return by_channel ? make_old_broadcast(1) : std::move(prelu);
}

std::unique_ptr<Operator> make_celu(Setup& setup) {
  const auto alpha = setup.attributes().get<float>("alpha", 1);
  if (alpha == 0) fail(ErrorCode::InvalidGraph, "divides by its alpha, which is zero.");
  return make_mapping<kFloats>(setup,
                               [=](auto x) { return x < 0 ? alpha * std::expm1(x / alpha) : x; });
}

std::unique_ptr<Operator> make_thresholded_relu(Setup& setup) {
  const auto alpha = setup.attributes().get<float>("alpha", 1);
  return make_mapping<kFloats>(setup, [=](auto x) { return x > alpha ? x : 0; });
}

std::unique_ptr<Operator> make_shrink(Setup& setup) {
  const auto bias = setup.attributes().get<float>("bias", 0);
  const auto threshold = setup.attributes().get<float>("lambd", 0.5F);
  const auto shrink = [=](auto x) {
    if (x < -threshold) return x + bias;
    return x > threshold ? x - bias : 0;
  };

  return make_mapping<kNumbers>(setup, [=]<typename T>(T x) {
    if constexpr (std::is_integral_v<T>) {
      return compute::truncate<T>(shrink(static_cast<long double>(x)));
    } else {
      return shrink(x);
    }
  });
}

class Selu final : public CompositeOperator {
 public:
  explicit Selu(Setup& setup)
      : alpha_(setup.attributes().get<float>("alpha", setup.opset() < 6 ? 1.6732F : 1.67326319F)),
        gamma_(setup.attributes().get<float>("gamma", setup.opset() < 6 ? 1.0507F : 1.05070102F)) {
    setup.output(0, setup.type(0, kFloats));
  }

  void expand(Expansion& parts) const override {
    Edge* const elu = parts.add("Elu", {parts.input(0)}, {{"alpha", alpha_}});
    parts.output(0, parts.add("Mul", {elu, parts.scalar(gamma_, elu->type)}));
  }

 private:
  float alpha_;
  float gamma_;
};

class Softsign final : public CompositeOperator {
 public:
  explicit Softsign(Setup& setup) { setup.output(0, setup.type(0, kFloats)); }

  void expand(Expansion& parts) const override {
    Edge* const x = parts.input(0);
    Edge* const divisor = parts.add("Add", {parts.add("Abs", {x}), parts.scalar(1, x->type)});
    parts.output(0, parts.add("Div", {x, divisor}));
  }
};

/// An activation of input 0, with the node's own attributes, times input 1.
class GatedUnit final : public CompositeOperator {
 public:
  explicit GatedUnit(Setup& setup) : activation_(setup.node().is("GeGLU") ? "Gelu" : "Swish") {
    setup.output(0, setup.common_type(0, 2, kFloats));
  }

  void infer(Inference& in) const override { in.require_shape(1, in.shape(0)); }

  void expand(Expansion& parts) const override {
    Edge* const gate = parts.add(activation_, {parts.input(0)}, parts.node().attributes);
    parts.output(0, parts.add("Mul", {gate, parts.input(1)}));
  }

 private:
  const char* activation_;
};

/// The GELUs of com.microsoft: a standard activation of input 0, after any bias on its last axis.
class BiasedActivation final : public CompositeOperator {
 public:
  BiasedActivation(Setup& setup, const char* op_type, Attributes attributes)
      : op_type_(op_type), attributes_(std::move(attributes)) {
    setup.output(0, setup.common_type(0, 2, kFloats));
  }

  void infer(Inference& in) const override {
    if (!in.has_input(1)) return;
    in.require_rank(0, 1, kAnyRank);
    in.require_shape(1, {in.shape(0).back()});
  }

  void expand(Expansion& parts) const override {
    Edge* argument = parts.input(0);
    if (Edge* const bias = parts.input(1)) argument = parts.add("Add", {argument, bias});
    parts.output(0, parts.add(op_type_, {argument}, attributes_));
  }

 private:
  const char* op_type_;
  Attributes attributes_;
};

std::unique_ptr<Operator> make_exact_gelu(Setup& setup) {
  return std::make_unique<BiasedActivation>(setup, "Gelu", Attributes{});
}

std::unique_ptr<Operator> make_fast_gelu(Setup& setup) {
  return std::make_unique<BiasedActivation>(setup, "Gelu",
                                            Attributes{{"approximate", std::string("tanh")}});
}

std::unique_ptr<Operator> make_quick_gelu(Setup& setup) {
  const auto alpha = setup.attributes().get<float>("alpha", 1.702F);
  return std::make_unique<BiasedActivation>(setup, "Swish", Attributes{{"alpha", alpha}});
}

constexpr Definition activation(std::string_view name) {
  return {.name = name, .make = formula_or<make_in_float64>};
}

constexpr Definition gated_unit(std::string_view name) {
  return {.name = name,
          .make = make<GatedUnit>,
          .inputs = 2,
          .note = "Sizes that are not known at load broadcast, where the standard has them equal."};
}

constexpr Definition kOperators[] = {
    activation("Elu"),
    activation("Gelu"),
    activation("HardSigmoid"),
    activation("HardSwish"),
    activation("LeakyRelu"),
    activation("Mish"),
    activation("Sigmoid"),
    activation("Softplus"),
    activation("Swish"),

    gated_unit("GeGLU"),
    gated_unit("SwiGLU"),

    {.name = "Celu", .make = formula_or<make_celu>},
    {.name = "PRelu", .make = make_prelu, .inputs = 2},
    {.name = "Relu", .make = formula_or<make_relu>},
    {.name = "Selu", .make = make<Selu>},
    {.name = "Shrink", .make = make_shrink},
    {.name = "Softsign", .make = make<Softsign>},
    {.name = "ThresholdedRelu", .make = make_thresholded_relu},

    {.name = "BiasGelu", .make = make_exact_gelu, .inputs = 2, .domain = kMicrosoftDomain},
    {.name = "FastGelu", .make = make_fast_gelu, .inputs = {1, 2}, .domain = kMicrosoftDomain},
    {.name = "Gelu", .make = make_exact_gelu, .domain = kMicrosoftDomain},
    {.name = "QuickGelu", .make = make_quick_gelu, .domain = kMicrosoftDomain},
};

}  // namespace

std::span<const Definition> activation_operators() { return kOperators; }

}  // namespace redshank::ops
