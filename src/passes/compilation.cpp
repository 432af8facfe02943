#include "passes/compilation.h"

namespace redshank::passes {

void Gaps::add_unknown(const Node& node, bool too_old) {
  std::string name = node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type;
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

}  // namespace redshank::passes
