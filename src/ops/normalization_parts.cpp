#include "ops/normalization_parts.h"

#include <cmath>
#include <vector>

#include "ops/composite.h"

namespace redshank::ops {
namespace {

struct Moments {
  Edge* mean;
  Edge* deviations;
  Edge* variance;
};

/// The variance is taken about the mean. The mean of squares less the square of the mean would
/// cancel.
Moments moments_of(Expansion& parts, Edge* x, Edge* axes) {
  Edge* const mean = parts.add("ReduceMean", {x, axes});
  Edge* const deviations = parts.add("Sub", {x, mean});
  Edge* const squares = parts.add("Mul", {deviations, deviations});
  return {mean, deviations, parts.add("ReduceMean", {squares, axes})};
}

class LpNormalization final : public CompositeOperator {
 public:
  explicit LpNormalization(Setup& setup)
      : axis_(setup.attributes().get<Index>("axis", -1)),
        order_(setup.attributes().get<Index>("p", 2)) {
    if (order_ != 1 && order_ != 2)
      fail(ErrorCode::InvalidGraph, "has p {}, but needs 1 or 2.", order_);
    setup.output(0, setup.type(0, kFloats));
  }

  void infer(Inference& in) const override { resolve_axis(axis_, in.rank(0)); }

  void expand(Expansion& parts) const override {
    Edge* const x = parts.input(0);
    Edge* const norm =
        parts.add(order_ == 1 ? "ReduceL1" : "ReduceL2", {x, parts.integers({axis_})});

    // Where the norm is zero, so must the result be.
    Edge* const is_zero = parts.add("Equal", {norm, parts.scalar(0, x->type)});
    Edge* const divisor = parts.add("Where", {is_zero, parts.scalar(HUGE_VAL, x->type), norm});
    parts.output(0, parts.add("Div", {x, divisor}));
  }

 private:
  Index axis_;
  Index order_;
};

class MeanVarianceNormalization final : public CompositeOperator {
 public:
  explicit MeanVarianceNormalization(Setup& setup)
      : axes_(setup.attributes().get<Integers>("axes", {0, 2, 3})),
        epsilon_(setup.attributes().get<float>("epsilon", 1e-9F)) {
    setup.output(0, setup.type(0, kFloats));
  }

  void infer(Inference& in) const override { resolve_axes(axes_, in.rank(0)); }

  void expand(Expansion& parts) const override {
    Edge* const x = parts.input(0);
    const Moments moments = moments_of(parts, x, parts.integers(axes_));
    Edge* const divisor =
        parts.add("Add", {parts.add("Sqrt", {moments.variance}), parts.scalar(epsilon_, x->type)});
    parts.output(0, parts.add("Div", {moments.deviations, divisor}));
  }

 private:
  Extents axes_;
  float epsilon_;
};

/// Its later outputs are the running mean and variance, and then, before opset 14, the batch's own.
class BatchTraining final : public CompositeOperator {
 public:
  explicit BatchTraining(Setup& setup)
      : type_(promoted_type(setup)),
        momentum_(setup.attributes().get<float>("momentum", 0.9F)),
        per_channel_(setup.attributes().flag("spatial", true)) {
    setup.output(0, setup.type(0));
    for (std::size_t i = 1; i < setup.output_count(); ++i)
      setup.output(i, setup.common_type(kMean, kMean + 2));
  }

  void expand(Expansion& parts) const override {
    const auto input = [&](std::size_t i) { return parts.cast(parts.input(i), type_); };
    Edge* const x = input(0);
    const Moments moments = moments_of(parts, x, sample_axes(parts, x));
    std::vector<Edge*> operands{x, input(1), input(2)};

    for (const std::size_t i : {0, 1}) {
      Edge* const stored = input(kMean + i);
      Edge* const own = parts.add(
          "Reshape", {i == 0 ? moments.mean : moments.variance, parts.add("Shape", {stored})},
          {{"allowzero", Index{1}}});
      operands.push_back(own);

      const auto weighted = [&](Edge* edge, double weight) {
        return parts.add("Mul", {edge, parts.scalar(weight, type_)});
      };
      Edge* const running =
          parts.add("Add", {weighted(stored, momentum_), weighted(own, 1 - momentum_)});
      parts.output(1 + i, parts.cast(running, parts.input(kMean)->type));
      parts.output(3 + i, parts.cast(own, parts.input(kMean)->type));
    }

    Attributes attributes = parts.node().attributes;
    attributes.erase("training_mode");
    Edge* const y = parts.add("BatchNormalization", std::move(operands), std::move(attributes));
    parts.output(0, parts.cast(y, parts.input(0)->type));
  }

 private:
  static constexpr std::size_t kMean = 3;

  /// The axes that the statistics are taken over. This folds to a constant if the rank is known.
  Edge* sample_axes(Expansion& parts, Edge* x) const {
    Edge* const batch = parts.integers({0});
    if (!per_channel_) return batch;
    const auto number = [&](double value) { return parts.scalar(value, ElementType::Int64); };
    Edge* const rank = parts.add("Size", {parts.add("Shape", {x})});
    Edge* const spatial = parts.add("Range", {number(2), rank, number(1)});
    return parts.add("Concat", {batch, spatial}, {{"axis", Index{0}}});
  }

  ElementType type_;
  double momentum_;
  bool per_channel_;
};

}  // namespace

std::unique_ptr<Operator> make_lp_normalization(Setup& setup) {
  return make<LpNormalization>(setup);
}

std::unique_ptr<Operator> make_mean_variance_normalization(Setup& setup) {
  return make<MeanVarianceNormalization>(setup);
}

std::unique_ptr<Operator> make_batch_training(Setup& setup) { return make<BatchTraining>(setup); }

}  // namespace redshank::ops
