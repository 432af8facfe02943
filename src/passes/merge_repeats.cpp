// Common subexpression elimination.

#include <cstdint>
#include <string>
#include <unordered_map>

#include "passes/passes.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

/// Appends to `key` what tells one attribute's value from another's.
struct AppendTo {
  std::string& key;

  template <typename T>
  void operator()(const T& number) const {
    key.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void operator()(Dim dim) const {
    (*this)(SymbolTable::key_of(dim).first);
    (*this)(SymbolTable::key_of(dim).second);
  }
  void operator()(const std::string& string) const {
    (*this)(string.size());
    key += string;
  }
  template <typename T>
  void operator()(const std::vector<T>& list) const {
    (*this)(list.size());
    for (const T& item : list) (*this)(item);
  }

  /// Exporters write a small constant anew for each use, so those go by value.
  void operator()(const Tensor& tensor) const {
    const std::span<const std::byte> bytes = footprint(tensor);
    (*this)(tensor.type());
    (*this)(Integers(tensor.shape().begin(), tensor.shape().end()));
    (*this)(Integers(tensor.strides().begin(), tensor.strides().end()));
    if (bytes.size() <= 128) {
      key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    } else {
      (*this)(reinterpret_cast<std::uintptr_t>(tensor.data()));
    }
  }
};

std::string signature(const Node& node) {
  std::string key;
  const AppendTo append{key};
  append(node.domain + ' ' + node.op_type);
  append(node.inputs.size());
  for (const Edge* input : node.inputs) {
    const bool is_constant = input != nullptr && input->constant;
    append(is_constant);
    is_constant ? append(input->constant) : append(reinterpret_cast<std::uintptr_t>(input));
  }
  append(node.outputs.size());
  for (const Edge* output : node.outputs) append(output != nullptr);
  for (const auto& [name, value] : node.attributes.entries()) {
    append(name);
    append(value.index());
    std::visit(append, value);
  }
  return key;
}

}  // namespace

void merge_repeats(Rewriter& rewriter) {
  std::unordered_map<std::string, Node*> seen;
  rewriter.for_each_node([&](Node& node) {
    const auto [entry, is_new] = seen.try_emplace(signature(node), &node);
    if (is_new) return;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != nullptr)
        rewriter.graph.replace_uses(node.outputs[i], entry->second->outputs[i]);
    }
    rewriter.remove(node);
  });
}

}  // namespace redshank::passes
