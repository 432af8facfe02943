#include "ops/composite.h"

#include <algorithm>

#include "compute/convert.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

class Promoted final : public CompositeOperator {
 public:
  Promoted(Setup& setup, ElementType least, std::span<const ElementType> output_types)
      : type_(promoted_type(setup, least)), output_types_(output_types) {
    for (std::size_t i = 0; i < output_types.size(); ++i) setup.output(i, output_types[i]);
  }

  void expand(Expansion& parts) const override {
    const Node& node = parts.node();
    Node uniform{.op_type = node.op_type, .attributes = node.attributes};
    uniform.attributes.erase("stash_type");
    for (Edge* input : node.operands())
      uniform.inputs.push_back(input != nullptr ? parts.cast(input, type_) : nullptr);

    const std::size_t count = std::min(node.outputs.size(), output_types_.size());
    const std::vector<Edge*> results = parts.add(std::move(uniform), count);
    for (std::size_t i = 0; i < count; ++i)
      parts.output(i, parts.cast(results[i], output_types_[i]));
  }

 private:
  ElementType type_;
  SmallVector<ElementType> output_types_;
};

}  // namespace

Edge* Expansion::add(std::string op_type, std::vector<Edge*> inputs, Attributes attributes) {
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  return add({.op_type = std::move(op_type),
              .attributes = std::move(attributes),
              .inputs = std::move(inputs)},
             1)[0];
}

std::vector<Edge*> Expansion::add_internal(std::string op_type, std::vector<Edge*> inputs,
                                           Attributes attributes, std::size_t outputs) {
  return add({.op_type = std::move(op_type),
              .domain = std::string(kInternalDomain),
              .attributes = std::move(attributes),
              .inputs = std::move(inputs)},
             outputs);
}

Edge* Expansion::constant(Tensor value) {
  Edge* const edge = graph_.add_constant("constant", std::move(value));
  hold(edge);
  return edge;
}

Edge* Expansion::scalar(double value, ElementType type) {
  Tensor tensor = Tensor::allocate(type, {});
  compute::convert(ElementType::Float64, &value, type, tensor.data(), 1);
  return constant(std::move(tensor));
}

Edge* Expansion::integers(const Extents& values) { return constant(vector_of(values)); }

Edge* Expansion::cast(Edge* edge, ElementType type) {
  return edge->type == type ? edge : add("Cast", {edge}, {{"to", static_cast<Index>(type)}});
}

ElementType promoted_type(const Setup& setup, ElementType least) {
  bool wide = least == ElementType::Float64;
  for (std::size_t i = 0; i < setup.input_count(); ++i)
    wide |= setup.has_input(i) && setup.type(i, kAnyFloats) == ElementType::Float64;
  return wide ? ElementType::Float64 : ElementType::Float32;
}

std::unique_ptr<Operator> make_promoted(Setup& setup, ElementType least,
                                        std::span<const ElementType> output_types) {
  return std::make_unique<Promoted>(setup, least, output_types);
}

}  // namespace redshank::ops
