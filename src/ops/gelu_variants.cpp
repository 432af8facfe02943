#include "ops/gelu_variants.h"

#include "ops/composite.h"

namespace redshank::ops {
namespace {

/// A standard activation of input 0, after the bias if there is one.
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

}  // namespace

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

}  // namespace redshank::ops
