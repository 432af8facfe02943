// Operators that encode the categories and labels of classical models.

#include <algorithm>
#include <numeric>

#include "compute/convert.h"
#include "compute/lines.h"
#include "compute/vocabulary.h"
#include "ops/predictor.h"
#include "ops/registry.h"
#include "ops/tables.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Vocabulary;

// A look-up costs about as much as moving this many elements.
constexpr Index kLookUpCost = 16;

/// LabelEncoder and CategoryMapper: replaces each key by its value, and anything else by a default.
class Encoder final : public Operator {
 public:
  /// A list that is left out is that of the other's positions.
  Encoder(Setup& setup, std::optional<AnyList> keys, std::optional<AnyList> values,
          Vocabulary::Repeats repeats = Vocabulary::Repeats::Last)
      : type_(setup.type(0, kTypes)), table_([=] {
          const Index count = keys ? keys->size() : values.value().size();
          return std::make_shared<Table>(Vocabulary(elements_of(keys, count), repeats),
                                         elements_of(values, count));
        }) {
    const ElementType key_type = keys ? keys->type() : ElementType::Int64;
    const ElementType value_type = values ? values->type() : ElementType::Int64;
    if (key_type != type_) {
      fail(ErrorCode::InvalidGraph, "has keys of {}, but its input is {}.", to_string(key_type),
           to_string(type_));
    }
    if (!kTypes.contains(value_type))
      fail(ErrorCode::NotImplemented, "is not implemented for values of {}.",
           to_string(value_type));
    if (keys && values && keys->size() != values->size())
      fail(ErrorCode::InvalidGraph, "has {} keys but {} values.", keys->size(), values->size());

    default_ = read_default(setup.attributes(), value_type);
    setup.output(0, value_type);
  }

  void infer(Inference& in) const override { in.output(0, in.shape(0)); }
  void prepare(Preparation& /*preparation*/) override { table_.prepare(); }

  Step bind(Binding& binding) const override {
    const Index count = binding.dense_input(0).size();
    binding.dense_output(0);

    return [this, count, table = table_.get()](const Call& call) {
      const auto write = [&](Index i, Index position) {
        const bool is_known = position != Vocabulary::kAbsent;
        copy_element(is_known ? table->values : default_, is_known ? position : 0, call.outputs[0],
                     i);
      };
      call.crew.for_ranges(count, compute::grain_of(kLookUpCost),
                           [&](Index first, Index last, int) {
                             table->keys.for_each(type_, call.inputs[0], first, last, write);
                           });
    };
  }

 private:
  static constexpr TypeSet kTypes{kFeatureTypes, ElementType::Int16, ElementType::String};

  struct Table {
    Vocabulary keys;
    Tensor values;
  };

  static Tensor elements_of(const std::optional<AnyList>& list, Index count) {
    if (list) return list->tensor();
    Integers positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    return vector_of(positions);
  }

  static Tensor read_default(const Attributes& attributes, ElementType type) {
    if (const auto* const given = attributes.find<Tensor>("default_tensor")) {
      if (given->type() != type || given->size() != 1)
        fail(ErrorCode::InvalidGraph, "needs one {} as 'default_tensor'.", to_string(type));
      return *given;
    }
    if (type == ElementType::String)
      return scalar_of<std::string_view>(attributes.get<std::string>("default_string", "_Unused"));

    const Tensor given = kFloats.contains(type)
                             ? scalar_of(attributes.get<float>("default_float", -0.0F))
                             : scalar_of(attributes.get<Index>("default_int64", -1));
    Tensor value = Tensor::allocate(type, {});
    compute::convert(given.type(), given.data(), type, value.data(), 1);
    return value;
  }

  ElementType type_;
  Deferred<Table> table_;
  Tensor default_;
};

/// Maps strings to integers, or integers to strings, as the input's type decides.
std::unique_ptr<Operator> make_two_way(Setup& setup, AnyList strings,
                                       std::optional<AnyList> integers) {
  if (setup.type(0, {ElementType::String, ElementType::Int64}) == ElementType::String)
    return std::make_unique<Encoder>(setup, strings, integers);
  return std::make_unique<Encoder>(setup, integers, strings);
}

std::unique_ptr<Operator> make_category_mapper(Setup& setup) {
  return make_two_way(setup, {setup.attributes(), {"cats_strings"}},
                      AnyList(setup.attributes(), {"cats_int64s"}));
}

std::unique_ptr<Operator> make_label_encoder(Setup& setup) {
  const Attributes& attributes = setup.attributes();
  if (setup.opset() < 2)
    return make_two_way(setup, {attributes, {"classes_strings"}}, std::nullopt);

  return std::make_unique<Encoder>(
      setup, AnyList(attributes, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
      AnyList(attributes, {"values_strings", "values_int64s", "values_floats", "values_tensor"}),
      setup.opset() < 4 ? Vocabulary::Repeats::First : Vocabulary::Repeats::Last);
}

class OneHotEncoder final : public Operator {
 public:
  explicit OneHotEncoder(Setup& setup)
      : OneHotEncoder(setup, {setup.attributes(), {"cats_strings", "cats_int64s"}}) {}

  void infer(Inference& in) const override {
    Shape shape = in.shape(0);
    shape.push_back(width_);
    in.output(0, shape);
  }

  void prepare(Preparation& /*preparation*/) override { categories_.prepare(); }

  Step bind(Binding& binding) const override {
    const Index count = binding.dense_input(0).size();
    binding.dense_output(0);

    return [this, count, categories = categories_.get()](const Call& call) {
      const auto write = [&](Index i, Index position) {
        float* const row = call.output<float>(0) + i * width_;
        std::fill_n(row, width_, 0.0F);
        if (position != Vocabulary::kAbsent) {
          row[position] = 1;
        } else if (!allows_unknown_) {
          fail(ErrorCode::InvalidArgument, "was given an unknown category as element {}.", i);
        }
      };
      const Index grain = compute::grain_of(kLookUpCost + width_);
      call.crew.for_ranges(count, grain, [&](Index first, Index last, int) {
        categories->for_each(type_, call.inputs[0], first, last, write);
      });
    };
  }

 private:
  OneHotEncoder(Setup& setup, AnyList categories)
      : type_(setup.type(0, {kFeatureTypes, ElementType::String})),
        width_(categories.size()),
        allows_unknown_(setup.attributes().flag("zeros", true)),
        categories_([=] { return std::make_shared<Vocabulary>(categories.tensor()); }) {
    categories.require_comparable(type_);
    setup.output(0, ElementType::Float32);
  }

  ElementType type_;
  Index width_;
  bool allows_unknown_;
  Deferred<Vocabulary> categories_;
};

constexpr Definition kOperators[] = {
    ml_operator("CategoryMapper", make_category_mapper),
    ml_operator("LabelEncoder", make_label_encoder, 1, 1,
                "A NaN key matches any NaN in every version. From version 4 the last of repeated "
                "keys wins, as the standard says; in ONNX Runtime the first does."),
    ml_operator("OneHotEncoder", make<OneHotEncoder>),
};

}  // namespace

std::span<const Definition> ml_encoders_operators() { return kOperators; }

}  // namespace redshank::ops
