#include "graph/copy.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

namespace redshank {

Graph copy_of(const Graph& original) {
  Graph graph;
  std::unordered_map<const Edge*, Edge*> copies{{nullptr, nullptr}};
  for (const Edge* input : original.inputs()) {
    std::optional<Shape> shape = input->shape;
    if (shape) std::ranges::replace_if(*shape, std::not_fn(&Dim::is_number), Dim::unknown());
    copies[input] = graph.add_input(input->name, input->value_type(), std::move(shape));
  }

  const auto copy_edge = [&](const Edge* edge) {
    const auto [entry, is_new] = copies.try_emplace(edge);
    if (is_new) {
      entry->second = edge->constant ? graph.add_constant(edge->name, edge->constant)
                                     : graph.add_edge(edge->name);
      entry->second->identity = edge->identity;
    }
    return entry->second;
  };
  for (Node node : original.nodes()) {
    std::ranges::transform(node.inputs, node.inputs.begin(), copy_edge);
    std::ranges::transform(node.outputs, node.outputs.begin(), copy_edge);
    graph.add_node(std::move(node));
  }
  for (const Edge* output : original.outputs()) graph.add_output(copy_edge(output));
  return graph;
}

}  // namespace redshank
