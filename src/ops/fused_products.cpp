#include "ops/fused_products.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/composite.h"

namespace redshank::ops {
namespace {

/// The function that a node names in its attribute `activation`, if it has one.
class Activation {
 public:
  /// FusedConv lists the parameters in order.
  static Activation with_listed_parameters(const Attributes& attributes) {
    Activation activation(attributes);
    const std::span<const std::string_view> names = activation.parameter_names();
    if (names.empty()) return activation;

    const auto values = attributes.get<Floats>("activation_params", {});
    if (values.size() != names.size()) {
      fail(ErrorCode::InvalidGraph, "has {} activation_params, but {} takes {}.", values.size(),
           activation.kind_->name, names.size());
    }
    for (std::size_t i = 0; i < names.size(); ++i)
      activation.parameters_.set(std::string(names[i]), values[i]);
    return activation;
  }

  /// FusedGemm has an attribute for each.
  static Activation with_named_parameters(const Attributes& attributes) {
    Activation activation(attributes);
    for (const std::string_view name : activation.parameter_names())
      activation.parameters_.set(std::string(name),
                                 attributes.get<float>(text("activation_{}", name)));
    return activation;
  }

  Edge* apply(Expansion& parts, Edge* x) const {
    if (kind_ == nullptr) return x;
    const auto parameter = [&](std::string_view name) {
      return parts.scalar(parameters_.get<float>(name), x->type);
    };

    if (kind_->name == "Clip") return parts.add("Clip", {x, parameter("min"), parameter("max")});
    if (kind_->scaled == nullptr) return parts.add(std::string(kind_->name), {x}, parameters_);
    Edge* const inner = parts.add(kind_->scaled, {parts.add("Mul", {x, parameter("beta")})});
    return parts.add("Mul", {inner, parameter("alpha")});
  }

 private:
  struct Kind {
    std::string_view name;
    std::array<std::string_view, 2> parameters{};

    /// For those that the standard has dropped: the f of alpha * f(beta * x).
    const char* scaled = nullptr;
  };

  explicit Activation(const Attributes& attributes) {
    static constexpr Kind kKinds[] = {
        {"Celu", {"alpha"}},
        {"Clip", {"min", "max"}},
        {"Elu", {"alpha"}},
        {"HardSigmoid", {"alpha", "beta"}},
        {"HardSwish"},
        {"LeakyRelu", {"alpha"}},
        {"ParametricSoftplus", {"alpha", "beta"}, "Softplus"},
        {"Relu"},
        {"ScaledTanh", {"alpha", "beta"}, "Tanh"},
        {"Selu", {"alpha", "gamma"}},
        {"Sigmoid"},
        {"Softplus"},
        {"Softsign"},
        {"Tanh"},
        {"ThresholdedRelu", {"alpha"}},
    };

    const auto* const name = attributes.find<std::string>("activation");
    if (name == nullptr) return;
    kind_ = std::ranges::find(kKinds, *name, &Kind::name);
    if (kind_ == std::end(kKinds))
      fail(ErrorCode::NotImplemented, "is not implemented for the activation '{}'.", *name);
  }

  [[nodiscard]] std::span<const std::string_view> parameter_names() const {
    if (kind_ == nullptr) return {};
    return {kind_->parameters.begin(), std::ranges::find(kind_->parameters, std::string_view{})};
  }

  const Kind* kind_ = nullptr;
  Attributes parameters_;
};

/// A node's attributes, but for those of its activation.
Attributes product_attributes(const Node& node) {
  Attributes attributes;
  for (const auto& [name, value] : node.attributes.entries()) {
    if (!name.starts_with("activation")) attributes.set(name, value);
  }
  return attributes;
}

/// activation(Conv(X, W, B) + Z).
class FusedConv final : public CompositeOperator {
 public:
  explicit FusedConv(Setup& setup)
      : activation_(Activation::with_listed_parameters(setup.attributes())) {
    setup.output(0, setup.common_type(0, 4, kFloats));
  }

  void expand(Expansion& parts) const override {
    Edge* result = parts.add("Conv", {parts.input(0), parts.input(1), parts.input(2)},
                             product_attributes(parts.node()));

    if (Edge* const addend = parts.input(3)) {
      if (addend->shape && result->shape && shapes_differ(*addend->shape, *result->shape)) {
        fail(ErrorCode::InvalidArgument, "needs '{}' {} to have the shape of its output, {}.",
             addend->name, to_string(*addend->shape), to_string(*result->shape));
      }
      result = parts.add("Add", {result, addend});
    }
    parts.output(0, activation_.apply(parts, result));
  }

 private:
  Activation activation_;
};

class FusedGemm final : public CompositeOperator {
 public:
  explicit FusedGemm(Setup& setup)
      : activation_(Activation::with_named_parameters(setup.attributes())) {
    setup.output(0, setup.common_type(0, 3, kFloats));
  }

  void infer(Inference& in) const override { in.require_rank(0, 2); }

  void expand(Expansion& parts) const override {
    Edge* const product = parts.add("Gemm", {parts.input(0), parts.input(1), parts.input(2)},
                                    product_attributes(parts.node()));
    parts.output(0, activation_.apply(parts, product));
  }

 private:
  Activation activation_;
};

class FusedMatMul final : public CompositeOperator {
 public:
  explicit FusedMatMul(Setup& setup)
      : sides_{{{setup.attributes().flag("transA"), setup.attributes().flag("transBatchA")},
                {setup.attributes().flag("transB"), setup.attributes().flag("transBatchB")}}},
        alpha_(setup.attributes().get<float>("alpha", 1)) {
    setup.output(0, setup.common_type(0, 2, kFloats));
  }

  void infer(Inference& in) const override {
    if (!sides_[0].batch_inside && !sides_[1].batch_inside) return;
    in.require_rank(0, 3, kAnyRank);
    in.require_rank(1, in.rank(0));
  }

  void expand(Expansion& parts) const override {
    Edge* result = parts.add("MatMul", {side(parts, 0), side(parts, 1)});
    if (alpha_ != 1) result = parts.add("Mul", {result, parts.scalar(alpha_, result->type)});
    parts.output(0, result);
  }

 private:
  struct Side {
    bool transposed;
    bool batch_inside;  // whether the batch axes lie between the two of the matrices
  };

  Edge* side(Expansion& parts, std::size_t i) const {
    Edge* const input = parts.input(i);
    const auto [transposed, batch_inside] = sides_[i];
    if (!transposed && !batch_inside) return input;

    if (!input->shape) {
      if (batch_inside) {
        fail(ErrorCode::NotImplemented,
             "is not implemented for transBatch{} where the rank of '{}' is unknown at load.",
             i == 0 ? "A" : "B", input->name);
      }
      return parts.add_internal("GemmSide", {input},
                                {{"transposed", Index{1}}, {"any_rank", Index{1}}})[0];
    }

    Integers order(input->shape->size());
    if (order.size() < 2) return input;
    std::iota(order.begin(), order.end(), 0);
    if (batch_inside) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (transposed) std::swap(order[order.size() - 2], order.back());
    return parts.add("Transpose", {input}, {{"perm", order}});
  }

  std::array<Side, 2> sides_;
  float alpha_;
};

}  // namespace

std::unique_ptr<Operator> make_fused_conv(Setup& setup) { return make<FusedConv>(setup); }
std::unique_ptr<Operator> make_fused_gemm(Setup& setup) { return make<FusedGemm>(setup); }
std::unique_ptr<Operator> make_fused_matmul(Setup& setup) { return make<FusedMatMul>(setup); }

}  // namespace redshank::ops
