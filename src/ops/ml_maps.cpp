#include "ops/ml_maps.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "compute/convert.h"
#include "compute/copy.h"
#include "compute/numerals.h"
#include "compute/vocabulary.h"
#include "ops/data_dependent.h"
#include "ops/tables.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Vocabulary;
using Kind = Container::Kind;

constexpr TypeSet kKeyTypes{ElementType::String, ElementType::Int64};

/// The type of input 0, which must be a map from `keys` to `values`.
ValueType map_type(Setup& setup, TypeSet keys, TypeSet values) {
  ValueType type = setup.value_type(0);
  if (!type.is(Kind::Map) || !type.held().is_tensor() ||
      !keys.contains(type.containers[0].key_type) || !values.contains(type.element)) {
    fail(ErrorCode::InvalidGraph, "cannot take '{}', which is {}.", setup.node().inputs[0]->name,
         to_string(type));
  }
  return type;
}

/// One row of zeros, or of empty strings.
Tensor blank_row(ElementType type, Index length) {
  Tensor row = Tensor::allocate(type, Extents{1, length});
  if (type != ElementType::String && length > 0) std::memset(row.data(), 0, length * size_of(type));
  return row;
}

/// A copy of a vector in another type. Numbers become numerals and back.
Tensor converted(const Tensor& vector, ElementType type) {
  const ElementType from = vector.type();
  if (from == type) return vector;

  if (type == ElementType::String) {
    Strings numerals;
    for (const float& number : vector.elements<float>())
      numerals.push_back(compute::write_numeral(from, &number));
    return Tensor::of_strings(vector.shape(),
                              std::vector<std::string_view>(numerals.begin(), numerals.end()));
  }

  Tensor result = Tensor::allocate(type, vector.shape());
  if (from != ElementType::String) {
    compute::convert(from, vector.data(), type, result.data(), vector.size());
    return result;
  }
  auto* number = static_cast<std::byte*>(result.data());
  for (const std::string_view numeral : vector.elements<std::string_view>())
    compute::read_numeral(numeral, type, std::exchange(number, number + size_of(type)));
  return result;
}

/// Makes a row of a map's values: in order of key, or if sparse, each at the position of its key.
class CastMap final : public DataDependentOperator {
 public:
  explicit CastMap(Setup& setup)
      : is_sparse_(setup.choice("map_form", {"DENSE", "SPARSE"}) == 1),
        length_(setup.attributes().get<Index>("max_map", 1)) {
    constexpr ElementType kTypes[] = {ElementType::Float32, ElementType::String,
                                      ElementType::Int64};
    type_ = kTypes[setup.choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
    map_type(setup, ElementType::Int64, {ElementType::Float32, ElementType::String});
    if (is_sparse_ && length_ < 1) fail(ErrorCode::InvalidGraph, "has the max_map {}.", length_);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.output(0, {1, is_sparse_ ? Dim(length_) : Dim::unknown()});
  }

  void compute(const Invocation& call) const override {
    const Map map = call.inputs[0].map();
    const std::span keys = map.keys().elements<Index>();
    const Tensor values = converted(map.values(), type_);

    Integers order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index i) { return std::pair(keys[i], i); });

    const Tensor row = blank_row(type_, is_sparse_ ? length_ : std::ssize(keys));
    if (type_ == ElementType::String) std::ranges::fill(row.elements<std::string_view>(), "0");
    for (Index i = 0; i < std::ssize(order); ++i) {
      const Index position = is_sparse_ ? keys[order[i]] : i;
      if (position < 0) fail(ErrorCode::InvalidArgument, "has no place for the key {}.", position);
      if (position < row.size()) copy_element(values, order[i], row.data(), position);
    }
    own_characters(row);
    call.output(0, row);
  }

 private:
  bool is_sparse_;
  Index length_;
  ElementType type_;
};

/// Makes a row of a map's values, each at the position of its key in a vocabulary.
class DictVectorizer final : public DataDependentOperator {
 public:
  DictVectorizer(Setup& setup, AnyList words)
      : length_(words.size()),
        vocabulary_([=] { return std::make_shared<Vocabulary>(words.tensor()); }) {
    const ValueType type = map_type(setup, kKeyTypes, {kFloats, kKeyTypes});
    words.require_comparable(type.containers[0].key_type);
    setup.output(0, type.element);
  }

  void infer(Inference& in) const override { in.output(0, {1, length_}); }
  void prepare(Preparation& /*preparation*/) override { vocabulary_.prepare(); }

  void compute(const Invocation& call) const override {
    const Map map = call.inputs[0].map();
    const Tensor keys = map.keys();
    const Tensor values = map.values();

    const Tensor row = blank_row(values.type(), length_);
    vocabulary_.get()->for_each(keys.type(), keys.data(), 0, keys.size(),
                                [&](Index i, Index position) {
                                  if (position != Vocabulary::kAbsent)
                                    copy_element(values, i, row.data(), position);
                                });
    call.output(0, row);
  }

 private:
  Index length_;
  Deferred<Vocabulary> vocabulary_;
};

/// Makes a map of each row. Maps are handed out as they are, so they may share memory with each
/// other, but not with the input or the model.
class ZipMap final : public DataDependentOperator {
 public:
  explicit ZipMap(Setup& setup)
      : keys_(AnyList(setup.attributes(), {"classlabels_strings", "classlabels_int64s"}).tensor()) {
    if (keys_.size() == 0 || !kKeyTypes.contains(keys_.type()))
      fail(ErrorCode::InvalidGraph, "needs strings or integers as class labels.");
    setup.output(0, ValueType{setup.type(0, ElementType::Float32),
                              {{Kind::Sequence}, {Kind::Map, keys_.type()}}});
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1, 2);
    if (differ(in.shape(0).back(), keys_.size())) {
      fail(ErrorCode::InvalidArgument, "has {} labels, which do not suit {}.", keys_.size(),
           in.describe(0));
    }
  }

  void compute(const Invocation& call) const override {
    const Tensor keys = compute::dense_copy(keys_, call.crew);
    const Tensor scores = compute::dense_copy(call.inputs[0].tensor(), call.crew);
    const Layout row = layout_of(keys);
    const Index columns = keys.size();

    std::vector<Value> maps(scores.size() / columns);
    for (Index i = 0; i < std::ssize(maps); ++i)
      maps[i] = Map::of(keys, view_of(scores, row, i * columns));
    call.output(0, Sequence::of(maps));
  }

 private:
  Tensor keys_;
};

}  // namespace

std::unique_ptr<Operator> make_cast_map(Setup& setup) { return make<CastMap>(setup); }

std::unique_ptr<Operator> make_dict_vectorizer(Setup& setup) {
  return std::make_unique<DictVectorizer>(
      setup, AnyList(setup.attributes(), {"string_vocabulary", "int64_vocabulary"}));
}

std::unique_ptr<Operator> make_zip_map(Setup& setup) { return make<ZipMap>(setup); }

}  // namespace redshank::ops
