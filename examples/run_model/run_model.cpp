// Runs a model whose inputs are float32 or int64 on tensors of ones, and prints its outputs.
//
//   cmake -S examples/run_model -B build-example -DCMAKE_PREFIX_PATH=<where Redshank is installed>
//   cmake --build build-example
//   build-example/run_model model.onnx
#include <redshank/session.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <vector>

namespace {

using redshank::ElementType;
using redshank::Tensor;

/// A size that the model leaves open, such as the batch's, becomes 1.
Tensor ones_for(const redshank::ValueInfo& input) {
  std::vector<std::int64_t> shape;
  if (input.shape) {
    for (const redshank::Dimension& axis : *input.shape) shape.push_back(axis.size.value_or(1));
  }

  Tensor tensor = Tensor::allocate(input.type, shape);
  if (input.type == ElementType::Int64) {
    std::ranges::fill(tensor.elements<std::int64_t>(), 1);
  } else {
    std::ranges::fill(tensor.elements<float>(), 1.0F);
  }
  return tensor;
}

void print(std::string_view name, const Tensor& tensor) {
  std::cout << name << ": " << to_string(tensor.type());
  for (const std::int64_t size : tensor.shape()) std::cout << '[' << size << ']';

  if (tensor.type() == ElementType::Float32) {
    const std::span<const float> elements = tensor.elements<float>();
    for (const float element : elements.first(std::min<std::size_t>(elements.size(), 4))) {
      std::cout << ' ' << element;
    }
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.onnx\n";
    return 2;
  }
  const redshank::Session session(argv[1]);

  std::vector<redshank::NamedValue> inputs;
  for (const redshank::ValueInfo& input : session.inputs()) {
    inputs.push_back({input.name, ones_for(input)});
  }

  const std::vector<redshank::Value> outputs = session.run(inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    print(session.outputs()[i].name, outputs[i].tensor());
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
