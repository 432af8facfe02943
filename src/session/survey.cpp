#include "session/survey.h"

#include <functional>
#include <unordered_set>

#include "formats/read.h"
#include "session/state.h"
#include "session/tooling.h"

namespace redshank::tooling {
namespace {

formats::Document read(const std::filesystem::path& path, const SessionOptions& options) {
  return loading_from(path, [&] {
    return formats::read_document(formats::Source(path, with_options({}, options)));
  });
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes()) {
    visit(node);
    for (const Body& body : node.bodies()) for_each_node(*body, visit);
  }
}

/// They may be views of the model's files.
Weights weights_of(const formats::Document& document) {
  if (document.is_translated) return document.original_weights;

  Weights weights;
  for (const formats::Declaration& input : document.interface.inputs) {
    if (input.initializer) weights.emplace_back(input.info.name, input.initializer);
  }
  std::unordered_set<const Edge*> seen{nullptr};
  for_each_node(document.graph, [&](const Node& node) {
    for (const Edge* input : node.inputs) {
      if (seen.insert(input).second && input->constant)
        weights.emplace_back(input->name, input->constant);
    }
  });
  return weights;
}

std::string type_of(const Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type;
}

std::vector<std::string> names_of(std::span<Edge* const> edges) {
  std::vector<std::string> names;
  for (const Edge* edge : edges) {
    if (edge != nullptr) names.push_back(edge->name);
  }
  return names;
}

}  // namespace

Survey survey(const std::filesystem::path& path, const SessionOptions& options) {
  const formats::Document document = read(path, options);
  Survey found;
  found.metadata = document.metadata;
  found.is_translated = document.is_translated;
  found.opsets = document.opsets;
  for (const formats::Declaration& input : document.interface.inputs) {
    if (!input.initializer) found.inputs.push_back(input.info);
  }
  for (const formats::Declaration& output : document.interface.outputs)
    found.outputs.push_back(output.info);

  for (const Node& node : document.graph.nodes())
    found.nodes.push_back(
        {type_of(node), node.name, names_of(node.inputs), names_of(node.outputs)});
  for_each_node(document.graph, [&](const Node& node) { ++found.operators[type_of(node)]; });
  for (const auto& [name, weight] : weights_of(document))
    found.parameters[std::string(to_string(weight.type()))] += weight.size();
  return found;
}

Weights read_weights(const std::filesystem::path& path, const SessionOptions& options) {
  const formats::Document document = read(path, options);
  Weights weights = weights_of(document);
  for (auto& [name, weight] : weights) weight = deep_copy(weight).tensor();
  return weights;
}

}  // namespace redshank::tooling
