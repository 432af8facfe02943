// Operators that score predictions against labels.

#include "ops/composite.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

constexpr std::size_t kScores = 0;
constexpr std::size_t kLabels = 1;
constexpr std::size_t kWeights = 2;

enum class Reduction { Mean, Sum, None };

Reduction reduction_of(const Setup& setup) {
  return static_cast<Reduction>(setup.choice("reduction", {"mean", "sum", "none"}));
}

/// Checks the types of the inputs, and gives that of the scores.
ElementType score_type(const Setup& setup) {
  const ElementType type = setup.type(kScores, kFloats);
  setup.type(kLabels, kIndices);
  setup.check_types({kWeights}, type);
  return type;
}

/// The scores are (batch, classes, ...), and the labels have all those axes but the classes.
void check_shapes(const Inference& in) {
  in.require_rank(kScores, 2, kAnyRank);
  Shape samples = in.shape(kScores);
  in.require_shape(kWeights, {samples[1]});
  samples.erase_at(1);
  in.require_shape(kLabels, samples);
}

class NegativeLogLikelihoodLoss final : public Operator {
 public:
  explicit NegativeLogLikelihoodLoss(Setup& setup)
      : type_(score_type(setup)),
        has_wide_labels_(setup.type(kLabels) == ElementType::Int64),
        reduction_(reduction_of(setup)) {
    if (const auto* const label = setup.attributes().find<Index>("ignore_index")) ignored_ = *label;
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    check_shapes(in);
    in.output(0, reduction_ == Reduction::None ? in.shape(kLabels) : Shape{});
  }

  Step bind(Binding& binding) const override {
    const Extents& shape = binding.dense_input(kScores).shape;
    const Sizes sizes{.samples = binding.dense_input(kLabels).size(),
                      .classes = shape[1],
                      .pixels = checked_product(shape.slice(2))};
    if (binding.has_input(kWeights)) binding.dense_input(kWeights);
    binding.dense_output(0);
    binding.describe_as_lookup();

    return [this, sizes](const Call& call) {
      type_ == ElementType::Float32 ? score<float>(sizes, call) : score<double>(sizes, call);
    };
  }

 private:
  struct Sizes {
    Index samples, classes, pixels;
  };

  template <typename T>
  void score(const Sizes& sizes, const Call& call) const {
    const T* const weights = call.input<T>(kWeights);
    T* const out = call.output<T>(0);

    double total_loss = 0;
    double total_weight = 0;
    for (Index sample = 0; sample < sizes.samples; ++sample) {
      const Index label = has_wide_labels_ ? call.input<std::int64_t>(kLabels)[sample]
                                           : call.input<std::int32_t>(kLabels)[sample];
      T loss = 0;
      if (label != ignored_) {
        if (label < 0 || label >= sizes.classes) {
          fail(ErrorCode::InvalidArgument, "has the label {}, but there are {} classes.", label,
               sizes.classes);
        }
        const Index row = sample / sizes.pixels * sizes.classes + label;
        const T weight = weights != nullptr ? weights[label] : 1;
        loss = -call.input<T>(kScores)[row * sizes.pixels + sample % sizes.pixels] * weight;
        total_weight += weight;
      }
      total_loss += loss;
      if (reduction_ == Reduction::None) out[sample] = loss;
    }

    if (reduction_ == Reduction::Sum) *out = static_cast<T>(total_loss);
    if (reduction_ == Reduction::Mean) *out = static_cast<T>(total_loss / total_weight);
  }

  ElementType type_;
  bool has_wide_labels_;
  Reduction reduction_;
  std::optional<Index> ignored_;
};

class SoftmaxCrossEntropyLoss final : public CompositeOperator {
 public:
  explicit SoftmaxCrossEntropyLoss(Setup& setup) {
    reduction_of(setup);
    const ElementType type = score_type(setup);
    setup.output(0, type);
    setup.output(1, type);
  }

  void infer(Inference& in) const override { check_shapes(in); }

  void expand(Expansion& parts) const override {
    Edge* const logarithms = parts.add("LogSoftmax", {parts.input(kScores)}, {{"axis", Index{1}}});
    parts.output(0, parts.add("NegativeLogLikelihoodLoss",
                              {logarithms, parts.input(kLabels), parts.input(kWeights)},
                              parts.node().attributes));
    parts.output(1, logarithms);
  }
};

constexpr Definition kOperators[] = {
    {.name = "NegativeLogLikelihoodLoss",
     .make = make<NegativeLogLikelihoodLoss>,
     .inputs = {2, 3}},
    {.name = "SoftmaxCrossEntropyLoss",
     .make = make<SoftmaxCrossEntropyLoss>,
     .inputs = {2, 3},
     .outputs = {1, 2}},
};

}  // namespace

std::span<const Definition> loss_operators() { return kOperators; }

}  // namespace redshank::ops
