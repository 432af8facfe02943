#include "ops/composite.h"

#include "compute/convert.h"
#include "value/tensor.h"

namespace redshank::ops {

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

}  // namespace redshank::ops
