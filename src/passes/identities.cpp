#include "passes/identities.h"

#include <algorithm>
#include <cstdint>

#include "value/tensor.h"

namespace redshank::passes {
namespace {

/// Whether a tensor is told from others by its bytes, rather than by its address.
bool is_small(const Tensor& tensor) {
  return footprint(tensor).size() <= 128 && tensor.type() != ElementType::String;
}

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
  void operator()(const Body& body) const { (*this)(reinterpret_cast<std::uintptr_t>(body.get())); }
  void operator()(const ValueType& type) const { (*this)(to_string(type)); }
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
    if (is_small(tensor)) {
      key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    } else {
      (*this)(reinterpret_cast<std::uintptr_t>(tensor.data()));
    }
  }
};

/// What a node does, whatever it is applied to.
std::string operation_of(const Node& node) {
  std::string key;
  const AppendTo append{key};
  append(node.domain + ' ' + node.op_type);
  append(node.inputs.size());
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

std::string signature(const Node& node) {
  std::string key = operation_of(node);
  const AppendTo append{key};
  for (const Edge* input : node.inputs) {
    const bool is_constant = input != nullptr && input->constant;
    append(is_constant);
    is_constant ? append(input->constant) : append(reinterpret_cast<std::uintptr_t>(input));
  }
  return key;
}

Index Identities::intern(std::string key) {
  const auto [entry, is_new] = known_.try_emplace(std::move(key), count_ + 1);
  if (is_new) ++count_;
  return entry->second;
}

void Identities::assign(Edge& constant) {
  if (constant.identity != 0) return;
  std::string key = "constant";
  AppendTo{key}(constant.constant);
  constant.identity = is_small(constant.constant) ? intern(std::move(key)) : ++count_;
}

void Identities::derive(const Node& folded) {
  // An address does not outlast its tensor, so it cannot be part of a key that is kept.
  const auto goes_by_address = [](const auto& entry) {
    const Tensor* const tensor = std::get_if<Tensor>(&entry.second);
    return tensor != nullptr && !is_small(*tensor);
  };
  if (std::ranges::any_of(folded.attributes.entries(), goes_by_address)) return;

  std::string key = operation_of(folded);
  const AppendTo append{key};
  append(folded.opset);
  for (Edge* input : folded.inputs) {
    if (input != nullptr) assign(*input);
    append(input != nullptr ? input->identity : 0);
  }
  for (Edge* output : folded.outputs) {
    append(Index{0});
    if (output != nullptr) output->identity = intern(key);
  }
}

}  // namespace redshank::passes
