// Changes to a model that leave its protobuf well formed, and so reach the operators. Flipping
// bytes seldom gets past the reader.
#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <vector>

#include "base/element_types.h"
#include "compute/convert.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"
#include "fuzz/fuzzer.h"
#include "ops/registry.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace redshank::fuzz {
namespace {

using namespace formats;  // NOLINT(google-build-using-namespace): the numbers of fields
using Wire = protozero::pbf_wire_type;

enum class Kind {
  Plain,  // not a message
  Model,
  Opset,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor,
  SparseTensor,
  ValueInfo,
  Type,
  TensorType,
  HolderType,
  MapType,
  Shape,
  Dimension,
  Entry,
};

struct Nesting {
  Kind outer;
  std::uint32_t number;
  Kind inner;
};

constexpr Nesting kSchema[] = {
    {Kind::Model, ModelProto::kGraph, Kind::Graph},
    {Kind::Model, ModelProto::kOpsetImport, Kind::Opset},
    {Kind::Model, ModelProto::kFunctions, Kind::Function},
    {Kind::Model, kFeedField, Kind::Tensor},
    {Kind::Function, FunctionProto::kNode, Kind::Node},
    {Kind::Function, FunctionProto::kOpsetImport, Kind::Opset},
    {Kind::Function, FunctionProto::kAttributeDefault, Kind::Attribute},
    {Kind::Graph, GraphProto::kNode, Kind::Node},
    {Kind::Graph, GraphProto::kInitializer, Kind::Tensor},
    {Kind::Graph, GraphProto::kSparseInitializer, Kind::SparseTensor},
    {Kind::Graph, GraphProto::kInput, Kind::ValueInfo},
    {Kind::Graph, GraphProto::kOutput, Kind::ValueInfo},
    {Kind::Graph, GraphProto::kValueInfo, Kind::ValueInfo},
    {Kind::Node, NodeProto::kAttribute, Kind::Attribute},
    {Kind::Attribute, AttributeProto::kTensor, Kind::Tensor},
    {Kind::Attribute, AttributeProto::kSparseTensor, Kind::SparseTensor},
    {Kind::Attribute, AttributeProto::kGraph, Kind::Graph},
    {Kind::Attribute, AttributeProto::kTypeProto, Kind::Type},
    {Kind::Tensor, TensorProto::kExternalData, Kind::Entry},
    {Kind::SparseTensor, SparseTensorProto::kValues, Kind::Tensor},
    {Kind::SparseTensor, SparseTensorProto::kIndices, Kind::Tensor},
    {Kind::ValueInfo, ValueInfoProto::kType, Kind::Type},
    {Kind::Type, TypeProto::kTensor, Kind::TensorType},
    {Kind::Type, TypeProto::kSparseTensor, Kind::TensorType},
    {Kind::Type, TypeProto::kSequence, Kind::HolderType},
    {Kind::Type, TypeProto::kOptional, Kind::HolderType},
    {Kind::Type, TypeProto::kMap, Kind::MapType},
    {Kind::HolderType, HolderTypeProto::kHeldType, Kind::Type},
    {Kind::MapType, MapTypeProto::kValueType, Kind::Type},
    {Kind::TensorType, TensorTypeProto::kShape, Kind::Shape},
    {Kind::Shape, TensorShapeProto::kDim, Kind::Dimension},
};

/// A field of a message. Its wire type and its kind say which one of the last three it uses.
struct Field {
  std::uint32_t number = 0;
  Wire wire = Wire::length_delimited;
  Kind kind = Kind::Plain;
  Index value = 0;
  std::string bytes{};
  std::vector<Field> fields{};

  /// The field of that number, which is added if there is none.
  Field& at(std::uint32_t wanted, Wire type = Wire::length_delimited) {
    const auto found = std::ranges::find(fields, wanted, &Field::number);
    return found != fields.end() ? *found : fields.emplace_back(Field{wanted, type});
  }
};

// NOLINTBEGIN(misc-no-recursion)

void parse_into(Field& outer, std::string_view bytes) {
  for (Message message = message_in(bytes); message.next();) {
    Field& field = outer.fields.emplace_back(Field{message.tag(), message.wire_type()});
    switch (field.wire) {
      case Wire::varint: field.value = message.get_int64(); continue;
      case Wire::fixed32: field.value = message.get_fixed32(); continue;
      case Wire::fixed64: field.value = message.get_sfixed64(); continue;
      default: break;
    }

    for (const Nesting& nesting : kSchema) {
      if (nesting.outer == outer.kind && nesting.number == field.number) field.kind = nesting.inner;
    }
    if (field.kind == Kind::Plain) {
      field.bytes = get_bytes(message);
    } else {
      parse_into(field, get_bytes(message));
    }
  }
}

std::string serialize(const Field& outer) {
  std::string bytes = outer.bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : outer.fields) {
    switch (field.wire) {
      case Wire::varint: writer.add_int64(field.number, field.value); break;
      case Wire::fixed32: writer.add_fixed32(field.number, field.value); break;
      case Wire::fixed64: writer.add_sfixed64(field.number, field.value); break;
      default: writer.add_string(field.number, serialize(field));
    }
  }
  return bytes;
}

/// Adds every message of that kind within `outer`, or of any kind if it is Plain.
void collect(Field& outer, Kind kind, std::vector<Field*>& found) {
  if (outer.kind == Kind::Plain) return;
  if (kind == outer.kind || kind == Kind::Plain) found.push_back(&outer);
  for (Field& field : outer.fields) collect(field, kind, found);
}

// NOLINTEND(misc-no-recursion)

std::optional<Field> parse_model(const std::uint8_t* data, std::size_t size) {
  try {
    Field model{.kind = Kind::Model};
    parse_into(model, {reinterpret_cast<const char*>(data), size});
    return model;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

constexpr Index kLastType = static_cast<Index>(ElementType::Float6E3M2);

/// Undefined unless each element of the tensor takes whole bytes of its raw data.
ElementType plain_type_of(Field& tensor) {
  const Index number = tensor.at(TensorProto::kDataType, Wire::varint).value;
  const auto type = static_cast<ElementType>(number > 0 && number <= kLastType ? number : 0);
  return kReals.contains(type) && bits_of(type) >= 8 ? type : ElementType::Undefined;
}

/// Repeats or cuts a tensor's raw data to suit its shape, if that is small.
void refill(Field& tensor) {
  constexpr Index kMost = 4096;
  const ElementType type = plain_type_of(tensor);
  if (type == ElementType::Undefined) return;

  Index count = 1;
  for (const Field& field : tensor.fields) {
    if (field.number == TensorProto::kDims)
      count = std::min(count * std::clamp<Index>(field.value, 0, kMost), kMost);
  }
  if (count == kMost) return;

  std::string& data = tensor.at(TensorProto::kRawData).bytes;
  const std::size_t period = data.size();
  data.resize(count * size_of(type));
  for (std::size_t i = period; period > 0 && i < data.size(); ++i) data[i] = data[i - period];
}

class Mutator {
 public:
  Mutator(Field& model, unsigned seed) : model_(model), random_(seed) {}

  void mutate() {
    constexpr std::array kMutations = {
        &Mutator::change_attribute, &Mutator::change_attribute, &Mutator::change_element,
        &Mutator::change_element,   &Mutator::change_shape,     &Mutator::change_shape,
        &Mutator::change_one_size,  &Mutator::change_one_type,  &Mutator::change_field,
        &Mutator::rearrange,        &Mutator::rewire,           &Mutator::change_operator,
        &Mutator::hollow_out};
    (this->*pick(kMutations))();
  }

  /// Copies a field of one of the donor's messages to a message of the same kind.
  void graft(Field& donor) {
    std::vector<Field*> messages;
    collect(donor, Kind::Plain, messages);
    const Field& from = *pick(messages);
    Field* const to = any(from.kind);
    if (to != nullptr && !from.fields.empty()) to->fields.push_back(pick(from.fields));
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }

  template <typename List>
  auto pick(List& list) -> decltype(list[0]) {
    return list[below(std::size(list))];
  }

  std::vector<Field*> all(Kind kind) {
    std::vector<Field*> found;
    collect(model_, kind, found);
    return found;
  }

  Field* any(Kind kind) {
    const std::vector<Field*> found = all(kind);
    return found.empty() ? nullptr : pick(found);
  }

  /// Any field of any message of that kind that has one of these numbers.
  Field* any(Kind kind, std::initializer_list<std::uint32_t> numbers) {
    std::vector<Field*> found;
    for (Field* message : all(kind)) {
      for (Field& field : message->fields) {
        if (std::ranges::count(numbers, field.number) > 0) found.push_back(&field);
      }
    }
    return found.empty() ? nullptr : pick(found);
  }

  Index some_size() {
    constexpr Index kSizes[] = {0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 32, 33, 64};
    return pick(kSizes);
  }

  Index some_integer() {
    constexpr Index kMost = std::numeric_limits<Index>::max();
    constexpr Index kLarge[] = {1L << 16, (1L << 31) - 1, 1L << 31, 1L << 32,
                                1L << 40, 1L << 62,       kMost};
    switch (below(6)) {
      case 0: return -1 - static_cast<Index>(below(4));
      case 1: return -1 - pick(kLarge);
      case 2:
      case 3: return pick(kLarge);
      default: return some_size();
    }
  }

  double some_real() {
    using Limits = std::numeric_limits<float>;
    constexpr double kReal[] = {Limits::quiet_NaN(),
                                Limits::infinity(),
                                Limits::max(),
                                Limits::denorm_min(),
                                1e-9,
                                0.3,
                                0.5};
    return below(2) == 0 ? static_cast<double>(some_integer())
                         : pick(kReal) * (below(3) == 0 ? -1 : 1);
  }

  void change_value(Field* field) {
    if (field == nullptr || field->kind != Kind::Plain) return;
    if (field->wire == Wire::varint) {
      field->value = some_integer();
    } else if (field->wire == Wire::fixed32) {
      field->value = std::bit_cast<std::uint32_t>(static_cast<float>(some_real()));
    } else {
      std::string& bytes = field->bytes;
      const std::size_t size = bytes.size();
      bytes.resize(size + 8);
      bytes.resize(
          LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
    }
  }

  void change_attribute() {
    using A = AttributeProto;
    change_value(
        any(Kind::Attribute, {A::kInt, A::kInts, A::kFloat, A::kFloats, A::kString, A::kStrings}));
  }

  void change_field() {
    Field& message = *any(Kind::Plain);
    if (!message.fields.empty()) change_value(&pick(message.fields));
  }

  void change_element() {
    Field* const tensor = any(Kind::Tensor);
    const ElementType type = tensor != nullptr ? plain_type_of(*tensor) : ElementType::Undefined;
    if (type == ElementType::Undefined) return;

    std::string& data = tensor->at(TensorProto::kRawData).bytes;
    const std::size_t size = size_of(type);
    if (data.size() < size) return;

    const Index integer = some_integer();
    const double real = some_real();
    alignas(double) char element[sizeof(double)];
    if (kIntegers.contains(type)) {
      compute::convert(ElementType::Int64, &integer, type, element, 1);
    } else {
      compute::convert(ElementType::Float64, &real, type, element, 1);
    }
    data.replace(below(data.size() / size) * size, size, element, size);
  }

  /// Adds, removes or changes an axis of a tensor. An empty one can have any sizes.
  void change_shape() {
    Field* const tensor = any(Kind::Tensor);
    if (tensor == nullptr) return;

    std::vector<Field>& fields = tensor->fields;
    const auto others = std::ranges::find_if(
        fields, [](const Field& field) { return field.number != TensorProto::kDims; });
    auto axis = fields.begin() + static_cast<Index>(below(others - fields.begin() + 1));
    if (axis != others && below(4) != 0) axis = fields.erase(axis);
    if (below(5) != 0) {
      const Index size = below(4) == 0 ? some_integer() : some_size();
      fields.insert(axis, {TensorProto::kDims, Wire::varint, Kind::Plain, size});
    }
    refill(*tensor);
  }

  void change_one_size() { replace_a_size(below(8) == 0 ? some_integer() : some_size()); }

  /// An empty tensor takes no memory, however long its other axes are.
  void hollow_out() {
    replace_a_size(0);
    replace_a_size(Index{1} << (16 + below(47)));
  }

  /// Changes a size wherever it appears, so that the model may well stay valid.
  void replace_a_size(Index to) {
    const Field* const chosen = any(Kind::Tensor, {TensorProto::kDims});
    if (chosen == nullptr) return;

    const Index from = chosen->value;
    const auto replace = [&](Kind kind, std::uint32_t number) {
      for (Field* message : all(kind)) {
        for (Field& field : message->fields) {
          if (field.number == number && field.value == from) field.value = to;
        }
        if (kind == Kind::Tensor) refill(*message);
      }
    };
    replace(Kind::Tensor, TensorProto::kDims);
    replace(Kind::Dimension, DimensionProto::kValue);
    if (below(2) == 0) {
      replace(Kind::Attribute, AttributeProto::kInt);
      replace(Kind::Attribute, AttributeProto::kInts);
    }
  }

  /// The same for an element type.
  void change_one_type() {
    Field* const chosen = any(Kind::Tensor);
    if (chosen == nullptr) return;

    const Index from = chosen->at(TensorProto::kDataType, Wire::varint).value;
    const auto to = static_cast<Index>(1 + below(below(4) == 0 ? kLastType : 13));
    for (Field* tensor : all(Kind::Tensor)) {
      Index& type = tensor->at(TensorProto::kDataType, Wire::varint).value;
      if (type != from) continue;
      type = to;
      refill(*tensor);
    }
    for (Field* declared : all(Kind::TensorType)) {
      Index& type = declared->at(TensorTypeProto::kElementType, Wire::varint).value;
      if (type == from) type = to;
    }
  }

  /// Drops, repeats or moves a field.
  void rearrange() {
    constexpr Kind kKinds[] = {Kind::Plain, Kind::Node, Kind::Attribute};
    Field* const message = any(pick(kKinds));
    if (message == nullptr || message->fields.empty()) return;

    std::vector<Field>& fields = message->fields;
    const auto chosen = fields.begin() + static_cast<Index>(below(fields.size()));
    switch (below(3)) {
      case 0: fields.erase(chosen); break;
      case 1: fields.insert(chosen, Field(*chosen)); break;
      default: std::swap(*chosen, pick(fields));
    }
  }

  /// Makes a node read another value, leave one out, or have one more output.
  void rewire() {
    constexpr auto kInput = NodeProto::kInput;
    constexpr auto kOutput = NodeProto::kOutput;
    Field* const name = any(Kind::Node, {kInput, kOutput});
    if (name == nullptr) return;

    if (below(6) == 0) {
      any(Kind::Node)->fields.push_back({.number = kOutput, .bytes = std::to_string(below(100))});
    } else {
      name->bytes = below(4) == 0 ? "" : any(Kind::Node, {kInput, kOutput})->bytes;
    }
  }

  /// Makes a node one of another opset, or another operator of its family.
  void change_operator() {
    Field* const node = any(Kind::Node);
    Field* const version = any(Kind::Opset, {OperatorSetIdProto::kVersion});
    if (node == nullptr || version == nullptr) return;
    if (below(2) == 0) {
      version->value = static_cast<Index>(below(30));
      return;
    }

    const std::string name = node->at(NodeProto::kOpType).bytes;
    for (const ops::Family& family : ops::families()) {
      if (std::ranges::count(family.operators, name, &ops::Definition::name) == 0) continue;
      const ops::Definition& other = pick(family.operators);
      node->at(NodeProto::kOpType).bytes = other.name;
      node->at(NodeProto::kDomain).bytes = other.domain;
    }
  }

  Field& model_;
  std::minstd_rand random_;
};

/// The size of the model in `data`, or 0 if it does not fit.
std::size_t store(const Field& model, std::uint8_t* data, std::size_t most) {
  const std::string bytes = serialize(model);
  return bytes.size() <= most ? std::ranges::copy(bytes, data).out - data : 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::optional<Field> model = seed % 32 != 0 ? parse_model(data, size) : std::nullopt;
  if (!model) return LLVMFuzzerMutate(data, size, most);

  Mutator(*model, seed).mutate();
  return store(*model, data, most);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second,
                                                 std::size_t second_size, std::uint8_t* result,
                                                 std::size_t most, unsigned seed) {
  // libFuzzer asks for this as often as for a mutation, which is far likelier to be of use.
  if (seed % 8 != 0) return 0;

  std::optional<Field> model = parse_model(first, first_size);
  std::optional<Field> donor = parse_model(second, second_size);
  if (!model || !donor) return 0;

  Mutator(*model, seed).graft(*donor);
  return store(*model, result, most);
}

}  // namespace redshank::fuzz
