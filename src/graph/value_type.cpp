#include "graph/value_type.h"

#include <algorithm>

#include "base/element_types.h"

namespace redshank {

ValueType ValueType::within(Container container) const {
  ValueType outer = *this;
  outer.containers.insert(outer.containers.begin(), container);
  return outer;
}

ValueType ValueType::held() const { return {element, {containers.begin() + 1, containers.end()}}; }

std::string to_string(const ValueType& type) {
  std::string name;
  for (const Container& container : type.containers) {
    switch (container.kind) {
      case Container::Kind::Sequence: name += "seq("; break;
      case Container::Kind::Map: name += text("map({},", onnx_name(container.key_type)); break;
      case Container::Kind::Optional: name += "optional("; break;
      case Container::Kind::Sparse: name += "sparse_"; break;
    }
  }
  const std::string closing(std::ranges::count(name, '('), ')');
  return name + text("tensor({})", onnx_name(type.element)) + closing;
}

}  // namespace redshank
