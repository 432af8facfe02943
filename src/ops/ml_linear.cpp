// Linear models and support vector machines. Each compares its rows with a list of vectors, a block
// of rows at a time, and makes its outputs from the similarities.

#include <algorithm>
#include <cmath>

#include "compute/convert.h"
#include "compute/support_vectors.h"
#include "ops/predictor.h"
#include "ops/registry.h"
#include "ops/tables.h"

namespace redshank::ops {
namespace {

using compute::ScoreTransform;
using compute::Similarity;
using compute::SupportVectors;

// A multiple of every height of GEMM tile.
constexpr Index kBlockRows = 24;

// Fewer multiply-adds than this do not pay for a task.
constexpr Index kLeastTaskWork = 50'000;

Similarity read_similarity(const Setup& setup) {
  const auto kind = static_cast<Similarity::Kind>(
      setup.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"}));
  const std::span parameters = list_of<float>(setup.attributes(), "kernel_params");
  if (parameters.empty()) return {kind};
  require_length("kernel_params", std::ssize(parameters), 3);
  return {kind, parameters[0], parameters[1], parameters[2]};
}

/// A list of `length` floats, which are zeros if it is left out.
Floats read_floats(const Attributes& attributes, std::string_view name, Index length) {
  const std::span values = list_of<float>(attributes, name);
  if (values.empty()) return Floats(length);
  require_length(name, std::ssize(values), length);
  return {values.begin(), values.end()};
}

/// The vectors that rows are compared with.
struct Basis {
  std::string_view attribute;
  Index count;
  Similarity similarity{};
};

class VectorModel : public Operator {
 public:
  void prepare(Preparation& /*preparation*/) final { vectors_.prepare(); }

  void infer(Inference& in) const final {
    const Dim rows = count_rows(in);
    if (differ(in.shape(0).back(), features_))
      fail(ErrorCode::InvalidArgument, "needs {} to have {} features.", in.describe(0), features_);

    if (in.output_count() == 2) in.output(0, {rows});
    in.output(in.output_count() - 1, {rows, score_count()});
  }

  Step bind(Binding& binding) const final {
    for (std::size_t i = 0; i < binding.outputs.size(); ++i) binding.dense_output(i);
    binding.dense_input(0);

    const Index rows = binding.output_shape(0)[0];
    const Index grain = ceil_div(kLeastTaskWork, kBlockRows * features_ * count_);
    const Index converted = type_ == ElementType::Float32 ? 0 : features_;
    const Index row_bytes = (converted + count_) * compute::kFloatSize;
    const Index seat_bytes =
        round_up(scratch_count() * Index{sizeof(double)} + std::min(rows, kBlockRows) * row_bytes,
                 kCacheLine);
    binding.scratch(seat_bytes * binding.threads());
    binding.describe("blocks of rows",
                     2 * static_cast<double>(rows) * static_cast<double>(features_ * count_));

    return [=, this, vectors = vectors_.get()](const Call& call) {
      call.crew.for_ranges(
          ceil_div(rows, kBlockRows), grain, [&](Index first, Index last, int seat) {
            auto* const scratch = static_cast<std::byte*>(call.scratch) + seat * seat_bytes;
            for (Index row = first * kBlockRows; row < last * kBlockRows; row += kBlockRows) {
              run_block(call, *vectors, row, std::min(kBlockRows, rows - row),
                        reinterpret_cast<double*>(scratch));
            }
          });
    };
  }

 protected:
  struct Row {
    std::span<const float> similarities;
    std::span<float> scores;
    double* scratch;
  };

  VectorModel(Setup& setup, Basis basis)
      : transform_(read_transform(setup)),
        type_(setup.type(0, kFeatureTypes)),
        count_(basis.count),
        vectors_([&attributes = setup.attributes(), basis] {
          return std::make_shared<SupportVectors>(list_of<float>(attributes, basis.attribute),
                                                  basis.count, basis.similarity);
        }) {
    const Index length = std::ssize(list_of<float>(setup.attributes(), basis.attribute));
    if (count_ < 1 || length == 0 || length % count_ != 0) {
      fail(ErrorCode::InvalidGraph, "cannot divide the {} elements of '{}' into {} vectors.",
           length, basis.attribute, count_);
    }
    features_ = length / count_;
    setup.output(setup.output_count() - 1, ElementType::Float32);
  }

  [[nodiscard]] Index vector_count() const { return count_; }
  [[nodiscard]] ScoreTransform transform() const { return transform_; }

  [[nodiscard]] virtual Index score_count() const = 0;

  /// The number of elements in Row::scratch.
  [[nodiscard]] virtual Index scratch_count() const { return 0; }

  /// Writes the raw scores of row `index`, and its label if it has one.
  virtual void predict(const Call& call, Index index, const Row& row) const = 0;

 private:
  void run_block(const Call& call, const SupportVectors& vectors, Index first, Index rows,
                 double* scratch) const {
    auto* const similarities = reinterpret_cast<float*>(scratch + scratch_count());
    const void* features = call.input<std::byte>(0) + first * features_ * size_of(type_);
    if (type_ != ElementType::Float32) {
      float* const converted = similarities + rows * count_;
      compute::convert(type_, features, ElementType::Float32, converted, rows * features_);
      features = converted;
    }
    vectors.compare({static_cast<const float*>(features), features_}, rows, {similarities, count_});

    const Index columns = score_count();
    const std::span scores(call.output<float>(call.outputs.size() - 1) + first * columns,
                           rows * columns);
    for (Index row = 0; row < rows; ++row) {
      predict(call, first + row,
              {std::span(similarities + row * count_, count_),
               scores.subspan(row * columns, columns), scratch});
    }
    compute::transform_scores(transform_, scores, columns);
  }

  ScoreTransform transform_;
  ElementType type_;
  Index count_;
  Index features_;
  Deferred<SupportVectors> vectors_;
};

class LinearRegressor final : public VectorModel {
 public:
  explicit LinearRegressor(Setup& setup)
      : VectorModel(setup, {"coefficients", setup.attributes().get<Index>("targets", 1)}),
        intercepts_(read_floats(setup.attributes(), "intercepts", vector_count())) {}

 private:
  [[nodiscard]] Index score_count() const override { return vector_count(); }

  void predict(const Call& /*call*/, Index /*index*/, const Row& row) const override {
    std::ranges::transform(intercepts_, row.similarities, row.scores.begin(), std::plus());
  }

  Floats intercepts_;
};

/// A vector for each class, or else one whose score is positive for the second of two classes.
class LinearClassifier final : public VectorModel {
 public:
  LinearClassifier(Setup& setup, Classes classes, Floats intercepts)
      : VectorModel(setup, {"coefficients", std::ssize(intercepts)}),
        classes_(std::move(classes)),
        intercepts_(std::move(intercepts)) {}

 private:
  [[nodiscard]] Index score_count() const override { return classes_.count(); }

  void predict(const Call& call, Index index, const Row& row) const override {
    const std::span own = row.scores.last(intercepts_.size());
    std::ranges::transform(intercepts_, row.similarities, own.begin(), std::plus());

    if (own.size() == row.scores.size()) {
      classes_.write_best_labels(call, index, own);
    } else {
      classes_.write_label(call, index, own[0] > 0 ? 1 : 0);
      complete_pairs(row.scores, transform() == ScoreTransform::Logistic ? 0 : 1);
    }
  }

  Classes classes_;
  Floats intercepts_;
};

std::unique_ptr<Operator> make_linear_classifier(Setup& setup) {
  Classes classes(setup);
  const Attributes& attributes = setup.attributes();
  const bool has_one_score =
      classes.count() == 2 && list_of<float>(attributes, "intercepts").size() == 1;
  Floats intercepts = read_floats(attributes, "intercepts", has_one_score ? 1 : classes.count());
  return std::make_unique<LinearClassifier>(setup, std::move(classes), std::move(intercepts));
}

/// With no support vectors, its coefficients are those of a linear model.
class SvmRegressor final : public VectorModel {
 public:
  explicit SvmRegressor(Setup& setup)
      : SvmRegressor(setup, setup.attributes().get<Index>("n_supports", 0)) {}

 private:
  SvmRegressor(Setup& setup, Index supports)
      : VectorModel(setup, supports != 0
                               ? Basis{"support_vectors", supports, read_similarity(setup)}
                               : Basis{"coefficients", 1}),
        weights_(supports != 0 ? setup.attributes().get<Floats>("coefficients") : Floats{1}),
        intercept_(read_floats(setup.attributes(), "rho", 1)[0]),
        gives_sign_(setup.attributes().flag("one_class")) {
    require_length("coefficients", std::ssize(weights_), vector_count());
  }

  [[nodiscard]] Index score_count() const override { return 1; }

  void predict(const Call& /*call*/, Index /*index*/, const Row& row) const override {
    const double score =
        compute::weighted_sum(weights_.data(), row.similarities.data(), vector_count()) +
        intercept_;
    const double sign = score > 0 ? 1 : -1;
    row.scores[0] = static_cast<float>(gives_sign_ ? sign : score);
  }

  Floats weights_;
  float intercept_;
  bool gives_sign_;
};

/// Holds a contest between every two classes, and chooses the class that wins most. The scores are
/// the contests' margins, or else the classes' probabilities.
class SvmClassifier final : public VectorModel {
 public:
  /// The vectors of class i are those from starts[i] to starts[i + 1].
  SvmClassifier(Setup& setup, Classes classes, Integers starts)
      : VectorModel(setup, {"support_vectors", starts.back(), read_similarity(setup)}),
        classes_(std::move(classes)),
        starts_(std::move(starts)),
        contests_(classes_.count() * (classes_.count() - 1) / 2),
        weights_(setup.attributes().get<Floats>("coefficients")),
        intercepts_(setup.attributes().get<Floats>("rho")),
        slopes_(setup.attributes().get<Floats>("prob_a", {})),
        shifts_(setup.attributes().get<Floats>("prob_b", {})) {
    if (contests_ == 0) fail(ErrorCode::InvalidGraph, "needs at least two classes.");
    require_length("coefficients", std::ssize(weights_), (classes_.count() - 1) * vector_count());
    require_length("rho", std::ssize(intercepts_), contests_);
    if (!slopes_.empty()) require_length("prob_a", std::ssize(slopes_), contests_);
    require_length("prob_b", std::ssize(shifts_), std::ssize(slopes_));
  }

 private:
  [[nodiscard]] Index score_count() const override {
    return slopes_.empty() && contests_ > 1 ? contests_ : classes_.count();
  }

  /// Room for the coupling, which first holds the tally of wins, and then for the margins.
  [[nodiscard]] Index coupling_count() const { return classes_.count() * (classes_.count() + 2); }
  [[nodiscard]] Index scratch_count() const override { return coupling_count() + contests_; }

  void predict(const Call& call, Index index, const Row& row) const override {
    const std::span tally(row.scratch, classes_.count());
    const std::span margins =
        slopes_.empty()
            ? row.scores.last(contests_)
            : std::span(reinterpret_cast<float*>(row.scratch + coupling_count()), contests_);

    hold_contests(row.similarities.data(), margins, tally);
    classes_.write_label(call, index, std::ranges::max_element(tally) - tally.begin());

    if (!slopes_.empty()) {
      for (Index i = 0; i < contests_; ++i)
        margins[i] = 1 / (1 + std::exp(slopes_[i] * margins[i] + shifts_[i]));
      compute::couple_probabilities(margins.data(), row.scores, row.scratch);
    } else if (contests_ == 1) {
      complete_pairs(row.scores, 0);
    }
  }

  void hold_contests(const float* similarities, std::span<float> margins,
                     std::span<double> tally) const {
    // A class's vectors have a row of weights for each of the other classes.
    const auto support = [&](Index own, Index weight_row) {
      const Index first = starts_[own];
      return compute::weighted_sum(weights_.data() + weight_row * vector_count() + first,
                                   similarities + first, starts_[own + 1] - first);
    };

    std::ranges::fill(tally, 0);
    Index contest = 0;
    for (Index i = 0; i < std::ssize(tally); ++i) {
      for (Index j = i + 1; j < std::ssize(tally); ++j, ++contest) {
        const double margin = support(i, j - 1) + support(j, i) + intercepts_[contest];
        margins[contest] = static_cast<float>(margin);
        ++tally[margin > 0 ? i : j];
      }
    }
  }

  Classes classes_;
  Integers starts_;
  Index contests_;
  Floats weights_;
  Floats intercepts_;
  Floats slopes_;
  Floats shifts_;
};

std::unique_ptr<Operator> make_svm_classifier(Setup& setup) {
  Classes classes(setup);
  const Attributes& attributes = setup.attributes();

  Integers starts{0};
  for (const Index count : list_of<Index>(attributes, "vectors_per_class")) {
    if (count < 0) fail(ErrorCode::InvalidGraph, "has a class of {} vectors.", count);
    starts.push_back(checked_add(starts.back(), count));
  }

  // With no support vectors it is a linear model, whose classes may share one intercept.
  if (starts.back() == 0) {
    const std::span rho = list_of<float>(attributes, "rho");
    Floats intercepts = rho.size() == 1 ? Floats(classes.count(), rho[0])
                                        : read_floats(attributes, "rho", classes.count());
    return std::make_unique<LinearClassifier>(setup, std::move(classes), std::move(intercepts));
  }

  require_length("vectors_per_class", std::ssize(starts) - 1, classes.count());
  return std::make_unique<SvmClassifier>(setup, std::move(classes), std::move(starts));
}

constexpr std::string_view kNote =
    "Features are rounded to float32. post_transform applies even where the model has one score.";

constexpr Definition kOperators[] = {
    ml_operator("LinearClassifier", make_linear_classifier, 1, 2, kNote),
    ml_operator("LinearRegressor", make<LinearRegressor>, 1, 1, kNote),
    ml_operator("SVMClassifier", make_svm_classifier, 1, 2, kNote),
    ml_operator("SVMRegressor", make<SvmRegressor>, 1, 1, kNote),
};

}  // namespace

std::span<const Definition> ml_linear_operators() { return kOperators; }

}  // namespace redshank::ops
