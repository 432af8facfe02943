// Ensembles of decision trees.

#include <algorithm>
#include <limits>

#include "compute/forest.h"
#include "ops/predictor.h"
#include "ops/registry.h"
#include "ops/tables.h"
#include "ops/tree_attributes.h"

namespace redshank::ops {
namespace {

using compute::Forest;
using compute::ScoreTransform;
using compute::Trees;
using Aggregate = Trees::Aggregate;

/// The number of targets, which a model may leave to be found from the votes' `ids`.
Index count_targets(const Attributes& attributes, std::string_view ids) {
  constexpr Index kMost = std::numeric_limits<std::int32_t>::max();

  auto count = attributes.get<Index>("n_targets", 1);
  if (!attributes.has("n_targets")) {
    for (const Index id : list_of<Index>(attributes, ids))
      count = std::max(count, std::min(id, kMost) + 1);
  }
  if (count < 1 || count > kMost) fail(ErrorCode::InvalidGraph, "cannot have {} targets.", count);
  return count;
}

/// An attribute that numbers one of the values of an enumeration, up to `last`.
template <typename Enum>
Enum read_enum(const Attributes& attributes, std::string_view name, Enum fallback, Enum last) {
  const auto number = attributes.get<Index>(name, static_cast<Index>(fallback));
  if (number < 0 || number > static_cast<Index>(last))
    fail(ErrorCode::InvalidGraph, "has the unknown {} {}.", name, number);
  return static_cast<Enum>(number);
}

AnyList base_values(const Attributes& attributes) {
  return {attributes, {"base_values", "base_values_as_tensor"}};
}

class Ensemble : public Operator {
 public:
  void prepare(Preparation& /*preparation*/) final { forest_.prepare(); }

 protected:
  /// Writes the raw scores of every row, with `stride` elements between rows.
  using Scorer = std::function<void(const Call& call, void* scores, Index stride)>;

  explicit Ensemble(Setup& setup)
      : forest_([this, &node = setup.node(), type = setup.type(0, kFeatureTypes)] {
          return Forest::compile(read_trees(node.attributes), type);
        }) {}

  [[nodiscard]] virtual Trees read_trees(const Attributes& attributes) const = 0;

  Scorer bind_forest(Binding& binding, ElementType score_type) const {
    const Deferred<Forest>::Pointer forest = forest_.get();
    const Extents shape = binding.input_shape(0);
    if (forest->last_feature() >= shape.back()) {
      fail(ErrorCode::InvalidArgument, "splits on feature {}, but its input has the shape {}.",
           forest->last_feature(), to_string(shape));
    }

    const Index rows = binding.output_shape(0)[0];
    const Index feature_stride = binding.input_rows(0, row_major(shape.size()));
    binding.scratch(forest->scratch_bytes(rows, binding.threads()));
    binding.describe("forest");
    return [=](const Call& call, void* scores, Index stride) {
      forest->score({call.inputs[0], rows, feature_stride, scores, score_type, stride},
                    call.scratch, call.crew);
    };
  }

 private:
  Deferred<Forest> forest_;
};

/// TreeEnsemble, and the TreeEnsembleRegressor that it replaced.
class Regressor final : public Ensemble {
 public:
  Regressor(Setup& setup, bool by_position) : Ensemble(setup), by_position_(by_position) {
    const Attributes& attributes = setup.attributes();
    if (by_position) {
      type_ = setup.type(0, kFloats);
      targets_ = count_targets(attributes, "leaf_targetids");
      aggregate_ = read_enum(attributes, "aggregate_function", Aggregate::Sum, Aggregate::Max);
      transform_ =
          read_enum(attributes, "post_transform", ScoreTransform::None, ScoreTransform::Probit);
    } else {
      constexpr Aggregate kNamed[] = {Aggregate::Sum, Aggregate::Average, Aggregate::Min,
                                      Aggregate::Max};
      targets_ = count_targets(attributes, "target_ids");
      aggregate_ = kNamed[setup.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
      transform_ = read_transform(setup);
    }
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { in.output(0, {count_rows(in), targets_}); }

  Step bind(Binding& binding) const override {
    const std::size_t count = binding.dense_output(0).size();
    return [this, count, score = bind_forest(binding, type_)](const Call& call) {
      score(call, call.outputs[0], targets_);
      visit_type<kFloats>(type_, [&]<typename T>(std::type_identity<T>) {
        compute::transform_scores<T>(transform_, {call.output<T>(0), count}, targets_);
      });
    };
  }

 private:
  [[nodiscard]] Trees read_trees(const Attributes& attributes) const override {
    Trees trees = by_position_ ? read_trees_by_position(attributes, targets_)
                               : read_trees_by_id(attributes, "target", targets_);
    trees.aggregate = aggregate_;
    trees.base = base_values(attributes).numbers();
    if (!trees.base.empty()) require_length("base_values", std::ssize(trees.base), targets_);
    return trees;
  }

  bool by_position_;
  ElementType type_ = ElementType::Float32;
  Index targets_;
  Aggregate aggregate_;
  ScoreTransform transform_;
};

/// Converters give two classes one score. They list it under class 0, but it speaks for class 1: as
/// a probability if no vote is negative and no logistic function follows, and otherwise as a
/// margin.
class Classifier final : public Ensemble {
 public:
  explicit Classifier(Setup& setup)
      : Ensemble(setup), classes_(setup), transform_(read_transform(setup)) {
    const Attributes& attributes = setup.attributes();
    has_one_score_ = classes_.count() == 2 && base_values(attributes).size() < 2 &&
                     std::ranges::all_of(
                         list_of<Index>(attributes, "class_ids"), [](Index id) { return id == 0; });

    if (has_one_score_ && transform_ != ScoreTransform::Logistic) {
      const AnyList weights(attributes, {"class_weights", "class_weights_as_tensor"});
      const auto is_negative = [](double weight) { return weight < 0; };
      if (std::ranges::none_of(weights.numbers(), is_negative)) pair_total_ = 1;
    }
  }

  void infer(Inference& in) const override {
    in.output(0, {count_rows(in)});
    in.output(1, {count_rows(in), classes_.count()});
  }

  Step bind(Binding& binding) const override {
    binding.dense_output(0);
    const std::size_t count = binding.dense_output(1).size();

    return [this, count, score = bind_forest(binding, ElementType::Float32)](const Call& call) {
      const std::span scores(call.output<float>(1), count);
      score(call, &scores[has_one_score_ ? 1 : 0], classes_.count());
      if (has_one_score_) complete_pairs(scores, pair_total_);
      classes_.write_best_labels(call, 0, scores);
      compute::transform_scores(transform_, scores, classes_.count());
    };
  }

 private:
  [[nodiscard]] Trees read_trees(const Attributes& attributes) const override {
    Trees trees = read_trees_by_id(attributes, "class", has_one_score_ ? 1 : classes_.count());
    trees.base = base_values(attributes).numbers();
    if (const Index given = std::ssize(trees.base); given > (classes_.count() == 2 ? 1 : 0))
      require_length("base_values", given, classes_.count());
    return trees;
  }

  Classes classes_;
  ScoreTransform transform_;
  bool has_one_score_;
  float pair_total_ = 0;
};

constexpr Definition kOperators[] = {
    ml_operator("TreeEnsemble", make<Regressor, true>, 1, 1,
                "Votes are summed in float64, and PROBIT is exact. Unlike in ONNX Runtime, NaN "
                "takes the branch that the model names even at BRANCH_NEQ, and post_transform "
                "applies even to one target."),
    ml_operator("TreeEnsembleClassifier", make<Classifier>, 1, 2,
                "As TreeEnsembleRegressor. The label is always the first with the highest score, "
                "where ONNX Runtime's may differ if there are two classes or the vote is tied."),
    ml_operator("TreeEnsembleRegressor", make<Regressor, false>, 1, 1,
                "As TreeEnsemble. Integer features are compared exactly, not as float32."),
};

}  // namespace

std::span<const Definition> ml_trees_operators() { return kOperators; }

}  // namespace redshank::ops
