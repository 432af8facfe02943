// Operators that prepare the numeric features of classical models.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/convert.h"
#include "compute/lines.h"
#include "ops/ml_maps.h"
#include "ops/predictor.h"
#include "ops/registry.h"
#include "ops/tables.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

/// A step that calls body(in, out, columns) for each row of input 0, along its last axis. Output 0
/// has the same shape, and holds Out or else what the input does.
template <typename Out = void, typename Body>
Step for_each_row(Binding& binding, ElementType type, Body body) {
  const Layout& layout = binding.dense_input(0);
  binding.dense_output(0);
  const Index columns = layout.rank() > 0 ? layout.shape.back() : 1;
  const Index rows = layout.size() / columns;

  return visit_type<kFeatureTypes>(type, [&]<typename T>(std::type_identity<T>) -> Step {
    using Result = std::conditional_t<std::is_void_v<Out>, T, Out>;
    return [=](const Call& call) {
      call.crew.for_ranges(rows, compute::grain_of(columns), [&](Index first, Index last, int) {
        for (Index row = first; row < last; ++row)
          body(call.input<T>(0) + row * columns, call.output<Result>(0) + row * columns, columns);
      });
    };
  });
}

/// Throws unless a list has one element, or one for each feature of input 0.
void require_one_per_feature(const Inference& in, std::string_view name, std::size_t length) {
  const Dim features = in.rank(0) > 0 ? in.shape(0).back() : Dim(1);
  if (length != 1 && differ(features, static_cast<Index>(length))) {
    fail(ErrorCode::InvalidArgument, "has {} elements in '{}', which do not suit {}.", length, name,
         in.describe(0));
  }
}

class ArrayFeatureExtractor final : public Operator {
 public:
  explicit ArrayFeatureExtractor(Setup& setup) : element_size_(size_of(setup.type(0))) {
    setup.type(1, ElementType::Int64);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1, kAnyRank);
    Shape shape = in.shape(0);
    shape.back() = product(in.shape(1));
    if (shape.size() == 1) shape.insert_at(0, 1);
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Index features = binding.dense_input(0).shape.back();
    const Index count = binding.dense_input(1).size();
    const Index rows = binding.dense_output(0).size() / count;
    binding.describe_as_lookup();

    return [=, this](const Call& call) {
      const std::span indices(call.input<Index>(1), count);
      for (const Index index : indices) {
        if (index < 0 || index >= features)
          fail(ErrorCode::InvalidArgument, "has the index {} among {} features.", index, features);
      }

      visit_size(element_size_, [&]<typename T>(std::type_identity<T>) {
        call.crew.for_ranges(rows, compute::grain_of(count), [&](Index first, Index last, int) {
          for (Index row = first; row < last; ++row) {
            const T* const in = call.input<T>(0) + row * features;
            std::ranges::transform(indices, call.output<T>(0) + row * count,
                                   [in](Index index) { return in[index]; });
          }
        });
      });
    };
  }

 private:
  std::size_t element_size_;
};

class Binarizer final : public Operator {
 public:
  explicit Binarizer(Setup& setup)
      : type_(setup.type(0, kFeatureTypes)),
        threshold_(setup.attributes().get<float>("threshold", 0)) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { in.output(0, in.shape(0)); }

  Step bind(Binding& binding) const override {
    return for_each_row(binding, type_, [this]<typename T>(const T* in, T* out, Index columns) {
      // A long double holds every int64.
      using Exact = std::conditional_t<std::is_integral_v<T>, long double, T>;
      const Exact threshold = threshold_;
      std::transform(in, in + columns, out, [=](T x) { return static_cast<Exact>(x) > threshold; });
    });
  }

 private:
  ElementType type_;
  float threshold_;
};

/// Joins its inputs as float32, each cut or padded with zeros to its stated width.
class FeatureVectorizer final : public Operator {
 public:
  explicit FeatureVectorizer(Setup& setup)
      : widths_(setup.attributes().get<Integers>("inputdimensions")) {
    require_length("inputdimensions", std::ssize(widths_), std::ssize(setup.uses));
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      if (widths_[i] < 0) fail(ErrorCode::InvalidGraph, "has an input of width {}.", widths_[i]);
      types_.push_back(setup.type(i, kFeatureTypes));
      columns_ = checked_add(columns_, widths_[i]);
    }
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    const auto rows_of = [&](std::size_t i) { return in.rank(i) > 1 ? in.shape(i)[0] : Dim(1); };
    for (std::size_t i = 1; i < in.input_count(); ++i) {
      if (!differ(rows_of(0), rows_of(i))) continue;
      fail(ErrorCode::InvalidArgument, "needs {} and {} to have as many rows.", in.describe(0),
           in.describe(i));
    }
    in.output(0, {rows_of(0), columns_});
  }

  Step bind(Binding& binding) const override {
    const Index rows = binding.dense_output(0).shape[0];
    Extents strides;
    for (std::size_t i = 0; i < widths_.size(); ++i)
      strides.push_back(binding.dense_input(i).size() / rows);

    return [=, this](const Call& call) {
      auto* out = call.output<float>(0);
      for (Index row = 0; row < rows; ++row) {
        for (std::size_t i = 0; i < widths_.size(); ++i) {
          const Index kept = std::min(widths_[i], strides[i]);
          compute::convert(types_[i],
                           call.input<std::byte>(i) + row * strides[i] * size_of(types_[i]),
                           ElementType::Float32, out, kept);
          out = std::fill_n(out + kept, widths_[i] - kept, 0.0F);
        }
      }
    };
  }

 private:
  Integers widths_;
  std::vector<ElementType> types_;
  Index columns_ = 0;
};

class Imputer final : public Operator {
 public:
  explicit Imputer(Setup& setup)
      : type_(setup.type(0, kFeatureTypes)),
        name_(kFloats.contains(type_) ? "imputed_value_floats" : "imputed_value_int64s"),
        missing_real_(setup.attributes().get<float>("replaced_value_float", 0)),
        missing_integer_(setup.attributes().get<Index>("replaced_value_int64", 0)) {
    const Tensor given = AnyList(setup.attributes(), {name_}).tensor();
    if (given.size() == 0 || !kReals.contains(given.type()))
      fail(ErrorCode::InvalidGraph, "needs numbers as '{}'.", name_);

    values_ = Tensor::allocate(type_, given.shape());
    compute::convert(given.type(), given.data(), type_, values_.data(), given.size());
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    require_one_per_feature(in, name_, values_.size());
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const void* const values = values_.data();
    const Index step = values_.size() > 1 ? 1 : 0;
    return for_each_row(binding, type_, [=, this]<typename T>(const T* in, T* out, Index columns) {
      for (Index i = 0; i < columns; ++i)
        out[i] = is_missing(in[i]) ? static_cast<const T*>(values)[i * step] : in[i];
    });
  }

 private:
  template <typename T>
  [[nodiscard]] bool is_missing(T x) const {
    if constexpr (std::is_integral_v<T>) {
      return x == missing_integer_;
    } else {
      return std::isnan(missing_real_) ? std::isnan(x) : x == missing_real_;
    }
  }

  ElementType type_;
  std::string_view name_;
  float missing_real_;
  Index missing_integer_;
  Tensor values_;
};

class Normalizer final : public Operator {
 public:
  explicit Normalizer(Setup& setup)
      : type_(setup.type(0, kFeatureTypes)),
        norm_(static_cast<Norm>(setup.choice("norm", {"MAX", "L1", "L2"}))) {
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1, 2);
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    return for_each_row<float>(binding, type_, [this](const auto* in, float* out, Index columns) {
      const double norm = norm_of(std::span(in, columns));
      const double factor = norm == 0 ? 1 : 1 / norm;
      for (Index i = 0; i < columns; ++i)
        out[i] = static_cast<float>(static_cast<double>(in[i]) * factor);
    });
  }

 private:
  enum class Norm { Max, L1, L2 };

  template <typename T>
  [[nodiscard]] double norm_of(std::span<const T> row) const {
    if (norm_ == Norm::Max) return static_cast<double>(std::ranges::max(row));

    const auto sum_of = [&](auto term) {
      return std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                   [=](T x) { return term(static_cast<double>(x)); });
    };
    if (norm_ == Norm::L1) return sum_of([](double x) { return std::abs(x); });
    return std::sqrt(sum_of([](double x) { return x * x; }));
  }

  ElementType type_;
  Norm norm_;
};

class Scaler final : public Operator {
 public:
  explicit Scaler(Setup& setup)
      : type_(setup.type(0, kFeatureTypes)),
        offsets_(setup.attributes().get<Floats>("offset", {})),
        scales_(setup.attributes().get<Floats>("scale", {})) {
    if (offsets_.empty()) offsets_ = {0};
    if (scales_.empty()) scales_ = {1};
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    require_one_per_feature(in, "offset", offsets_.size());
    require_one_per_feature(in, "scale", scales_.size());
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const Extents& shape = binding.input_shape(0);
    const auto per_feature = [&](const Floats& values) {
      return values.size() > 1 || shape.empty() ? values : Floats(shape.back(), values[0]);
    };

    auto scale = [offsets = per_feature(offsets_), scales = per_feature(scales_)]<typename T>(
                     const T* in, float* out, Index columns) {
      using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
      for (Index i = 0; i < columns; ++i)
        out[i] = static_cast<float>((static_cast<Real>(in[i]) - offsets[i]) * scales[i]);
    };
    return for_each_row<float>(binding, type_, std::move(scale));
  }

 private:
  ElementType type_;
  Floats offsets_;
  Floats scales_;
};

constexpr Definition kOperators[] = {
    ml_operator("ArrayFeatureExtractor", make<ArrayFeatureExtractor>, 2),
    ml_operator("Binarizer", make<Binarizer>, 1, 1, "NaN gives 0, where ONNX Runtime fails."),
    ml_operator("CastMap", make_cast_map, 1, 1,
                "Numbers become strings as in Cast, and the strings of a sparse map are padded "
                "with \"0\"."),
    ml_operator("DictVectorizer", make_dict_vectorizer),
    ml_operator("FeatureVectorizer", make<FeatureVectorizer>, {1, kAnyNumber}),
    ml_operator("Imputer", make<Imputer>),
    ml_operator("Normalizer", make<Normalizer>),
    ml_operator("Scaler", make<Scaler>),
    ml_operator("ZipMap", make_zip_map),
};

}  // namespace

std::span<const Definition> ml_features_operators() { return kOperators; }

}  // namespace redshank::ops
