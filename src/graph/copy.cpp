#include "graph/copy.h"

namespace redshank {

EdgeCopies::EdgeCopies(Graph& graph)
    : EdgeCopies([&graph](const Edge& original) {
        Edge* const copy = original.constant ? graph.add_constant(original.name, original.constant)
                                             : graph.add_edge(original.name);
        copy->identity = original.identity;
        return copy;
      }) {}

Edge* EdgeCopies::of(const Edge* original) {
  const auto [entry, is_new] = copies_.try_emplace(original);
  if (is_new) entry->second = make_(*original);
  return entry->second;
}

Node EdgeCopies::of(Node original) {
  for (Edge*& input : original.inputs) input = of(input);
  for (Edge*& output : original.outputs) output = of(output);
  return original;
}

Graph copy_of(const Graph& original) {
  Graph graph;
  EdgeCopies copies(graph);
  for (const Edge* input : original.inputs()) {
    copies.set(input,
               graph.add_input(input->name, input->value_type(), without_symbols(input->shape)));
  }
  for (const Node& node : original.nodes()) graph.add_node(copies.of(node));
  for (const Edge* output : original.outputs()) graph.add_output(copies.of(output));
  return graph;
}

}  // namespace redshank
