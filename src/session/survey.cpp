#include "session/survey.h"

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

/// They may be views of the model's files.
Weights weights_of(const formats::Document& document) {
  if (document.is_translated) return document.original_weights;

  Weights weights;
  for (const formats::Declaration& input : document.interface.inputs) {
    if (input.initializer) weights.emplace_back(input.info.name, input.initializer);
  }
  std::unordered_set<const Edge*> seen{nullptr};
  for_each_nested_node(document.graph, [&](const Node& node) {
    for (const Edge* input : node.inputs) {
      if (seen.insert(input).second && input->constant)
        weights.emplace_back(input->name, input->constant);
    }
  });
  return weights;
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
        {node.qualified_type(), node.name, names_of(node.inputs), names_of(node.outputs)});
  for_each_nested_node(document.graph,
                       [&](const Node& node) { ++found.operators[node.qualified_type()]; });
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
