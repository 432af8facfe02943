#include "passes/compilation.h"

#include "value/tensor.h"

namespace redshank::passes {
namespace {

/// The size of the constants that the nodes of a graph and of its bodies read.
double constant_bytes(const Graph& graph) {
  double bytes = 0;
  for_each_nested_node(graph, [&](const Node& node) {
    for (const Edge* input : node.inputs) {
      if (input == nullptr || !input->constant) continue;
      bytes += static_cast<double>(footprint(input->constant).size()) /
               static_cast<double>(input->consumers.size());
    }
  });
  return bytes;
}

}  // namespace

void Gaps::add_unknown(const Node& node, bool too_old) {
  std::string name = node.qualified_type();
  if (too_old) name += text(" of opset {}", node.opset);
  ++unknown_[name];
}

void Gaps::add_refused(const Node& node, const Error& error) {
  const std::string reason = std::string(error.what()).substr(node.label().size());
  refused_.try_emplace(node.op_type + reason, node.label() + ", which" + reason);
}

void Gaps::report() const {
  std::vector<std::string> items;
  items.reserve(unknown_.size() + refused_.size());
  for (const auto& [name, count] : unknown_) {
    items.push_back(count > 1 ? text("the operator {} ({} nodes)", name, count)
                              : "the operator " + name);
  }
  for (const auto& [reason, example] : refused_) items.push_back(example);
  if (items.empty()) return;

  std::string message = "Redshank cannot run this model, as it does not support:";
  for (const std::string& item : items) message += "\n  - " + item;
  throw Error(unknown_.empty() ? ErrorCode::NotImplemented : ErrorCode::InvalidGraph, message);
}

FoldingAllowance::FoldingAllowance(const Graph& model) {
  const double weights = constant_bytes(model);
  bytes_ += 32 * weights;
  operations_ += 256 * weights;
}

bool FoldingAllowance::spend(double bytes, double operations) {
  if (bytes > bytes_ || operations > operations_) return false;
  bytes_ -= bytes;
  operations_ -= operations;
  return true;
}

}  // namespace redshank::passes
