#include "session/operator_spec.h"

#include <algorithm>
#include <array>

#include "base/rank.h"
#include "base/spelling.h"
#include "compute/copy.h"
#include "formats/onnx_function.h"
#include "ops/attribute_specs.h"
#include "ops/custom.h"
#include "ops/instance.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank {
namespace {

using ops::AttributeKind;
using ops::AttributeSpec;
using ops::Definition;

// Of a list of inputs or of outputs. It keeps a wild number from exhausting memory.
constexpr std::size_t kLongestList = std::size_t{1} << 20U;

/// These never change, so that programs keep their meaning.
Index default_opset(std::string_view domain) {
  if (domain.empty()) return 29;
  return domain == ops::kMlDomain ? 5 : 1;
}

std::string_view spelling_of(std::string_view domain) {
  return domain.empty() ? "ai.onnx" : domain;
}

/// What to do about an operator that its domain does not have.
std::string advice_on(const Node& node) {
  std::vector<std::string> neighbours;
  for (const ops::Family& family : ops::families()) {
    for (const Definition& other : family.operators) {
      if (other.domain == kInternalDomain) continue;
      if (other.name == node.op_type)
        return text("There is one in the domain '{}'.", spelling_of(other.domain));
      if (other.domain == node.domain) neighbours.emplace_back(other.name);
    }
  }
  const std::string* const guess = nearest(node.op_type, neighbours);
  return guess != nullptr ? text("Did you mean '{}'?", *guess)
                          : "An operator of your own must be registered first.";
}

const Definition& checked_definition(const Node& node) {
  constexpr std::array kOnlyInFiles{"Constant", "If", "Loop", "Scan", "SequenceMap"};
  if (std::ranges::any_of(kOnlyInFiles, [&](const char* name) { return node.is(name); })) {
    fail(ErrorCode::NotImplemented, "{} can be used only in a model file.", node.op_type);
  }

  const Definition* const definition = ops::find_definition(node);
  if (definition == nullptr || node.domain == kInternalDomain) {
    fail(ErrorCode::InvalidArgument, "No operator of the domain '{}' is called '{}'. {}",
         spelling_of(node.domain), node.op_type, advice_on(node));
  }
  if (node.opset < definition->since) {
    fail(ErrorCode::InvalidArgument, "{} needs an opset of at least {}, not {}.", node.op_type,
         definition->since, node.opset);
  }
  return *definition;
}

std::size_t checked_output_count(std::optional<std::size_t> wanted, ops::Arity arity) {
  const std::size_t least = std::max<std::size_t>(arity.least, 1);
  const std::size_t most = std::min(arity.most, kLongestList);
  const std::size_t count = wanted.value_or(least);
  if (count < least || count > most) {
    fail(ErrorCode::InvalidArgument, "cannot give {} outputs: it gives at {} {}.", count,
         count < least ? "least" : "most", count < least ? least : most);
  }
  return count;
}

const AttributeSpec& find_spec(std::span<const AttributeSpec> specs, std::string_view name,
                               Index opset) {
  std::vector<std::string> names;
  for (const AttributeSpec& spec : specs) {
    if (!spec.exists_at(opset)) continue;
    if (spec.name == name) return spec;
    names.emplace_back(spec.name);
  }

  if (const auto other = std::ranges::find(specs, name, &AttributeSpec::name);
      other != specs.end()) {
    if (opset < other->first_opset) {
      fail(ErrorCode::InvalidArgument, "has the attribute '{}' only from opset {}, not at {}.",
           name, other->first_opset, opset);
    }
    fail(ErrorCode::InvalidArgument,
         "has the attribute '{}' only up to opset {}, not at {}. Give it as an input, if it has "
         "become one, or ask for the older opset.",
         name, other->last_opset, opset);
  }

  std::ranges::sort(names);
  const std::string* const guess = nearest(name, names);
  fail(ErrorCode::InvalidArgument, "has no attribute '{}'. {}", name,
       guess != nullptr ? text("Did you mean '{}'?", *guess)
                        : text("It has {}.", quoted_list(names)));
}

Attribute to_attribute(const AttributeValue& given) {
  if (const auto* tensor = std::get_if<Tensor>(&given)) return copy_constant(*tensor);
  return std::visit([](const auto& value) { return Attribute(value); }, given);
}

template <typename List, typename Numbers>
List list_of(const Numbers& numbers) {
  List list;
  list.reserve(numbers.size());
  for (const auto number : numbers) list.push_back(static_cast<List::value_type>(number));
  return list;
}

/// `value` as that kind, if it is another way to write one. Otherwise it stays as it is.
Attribute converted(Attribute value, AttributeKind kind) {
  if (const auto* integer = std::get_if<Index>(&value)) {
    if (kind == AttributeKind::Real) return static_cast<float>(*integer);
  } else if (const auto* integers = std::get_if<Integers>(&value)) {
    if (kind == AttributeKind::Reals) return list_of<Floats>(*integers);
    if (kind == AttributeKind::Strings && integers->empty()) return Strings{};
  } else if (const auto* tensor = std::get_if<Tensor>(&value);
             tensor != nullptr && tensor->shape().size() == 1) {
    if (kind == AttributeKind::Integers && kIntegers.contains(tensor->type()))
      return list_of<Integers>(read_integers(*tensor));
    if (kind == AttributeKind::Reals && kNumbers.contains(tensor->type()))
      return list_of<Floats>(read_numbers(*tensor));
  }
  return value;
}

/// Reads an attribute as its operator will, which throws if it is of another kind.
bool read_as(AttributeKind kind, const Attributes& attributes, std::string_view name) {
  switch (kind) {
    case AttributeKind::Integer: return attributes.find<Index>(name) != nullptr;
    case AttributeKind::Real: return attributes.find<float>(name) != nullptr;
    case AttributeKind::String: return attributes.find<std::string>(name) != nullptr;
    case AttributeKind::Tensor: return attributes.find<Tensor>(name) != nullptr;
    case AttributeKind::Integers: return attributes.find<Integers>(name) != nullptr;
    case AttributeKind::Reals: return attributes.find<Floats>(name) != nullptr;
    case AttributeKind::Strings: return attributes.find<Strings>(name) != nullptr;
  }
  return false;
}

void set_attributes(Node& node, const Definition& definition, const AttributeMap& given) {
  const std::vector<AttributeSpec> specs = ops::attribute_specs(definition);
  for (const auto& [name, value] : given) {
    if (const auto* tensor = std::get_if<Tensor>(&value); tensor != nullptr && !*tensor)
      fail(ErrorCode::InvalidArgument, "has a handle to nothing as the attribute '{}'.", name);

    if (node.custom) {  // Only its own code knows what it takes.
      node.attributes.set(name, to_attribute(value));
    } else {
      const AttributeKind kind = find_spec(specs, name, node.opset).kind;
      node.attributes.set(name, converted(to_attribute(value), kind));
      read_as(kind, node.attributes, name);
    }
  }
}

}  // namespace

Node make_node(const OperatorSpec& spec) {
  const std::string_view domain = formats::canonical_domain(spec.domain);
  Node node{.op_type = spec.name,
            .domain = std::string(domain),
            .opset = spec.opset.value_or(default_opset(domain)),
            .custom = ops::find_custom({}, domain, spec.name)};
  const Definition& definition = checked_definition(node);

  ops::on_behalf_of(node, [&] {
    node.outputs.resize(checked_output_count(spec.outputs, definition.outputs));
    set_attributes(node, definition, spec.attributes);
  });
  return node;
}

void check_input_position(const Node& node, std::size_t position) {
  const std::size_t most = std::min(ops::find_definition(node)->inputs.most, kLongestList);
  if (position < most) return;
  fail(ErrorCode::InvalidArgument, "{} has no input {}: it takes at most {}, counted from 0.",
       node.op_type, position, most);
}

Tensor copy_constant(const Tensor& value) {
  if (!value) fail(ErrorCode::InvalidArgument, "A constant cannot be a handle to nothing.");
  if (value.shape().size() > kHighestRank) {
    fail(ErrorCode::InvalidArgument, "A constant has {} axes, but the limit is {}.",
         value.shape().size(), kHighestRank);
  }
  Crew alone;
  return compute::dense_copy(value, alone);
}

}  // namespace redshank
