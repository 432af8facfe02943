#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/index.h"
#include "graph/dim.h"
#include "graph/value_type.h"
#include "redshank/value.h"

namespace redshank {

using Integers = std::vector<Index>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

class Graph;

/// A graph that a node runs, such as a branch of If. See Node::captures.
using Body = std::shared_ptr<Graph>;

/// The value of an attribute. Only the operators that passes make have Dims.
using Attribute = std::variant<Index, float, std::string, Tensor, Integers, Floats, Strings,
                               std::vector<Dim>, Body, ValueType>;

/// A node's attributes. Asking for one as the wrong type throws an error that reads on from the
/// node's name, as does get() without a fallback when it is absent.
class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> entries) : entries_(entries) {}

  [[nodiscard]] bool has(std::string_view name) const { return entries_.contains(name); }

  /// The attribute, or null.
  template <typename T>
  [[nodiscard]] const T* find(std::string_view name) const {
    const auto entry = entries_.find(name);
    if (entry == entries_.end()) return nullptr;
    if (const T* value = std::get_if<T>(&entry->second)) return value;
    fail_wrong_type(name, entry->second, T{});
  }

  template <typename T>
  [[nodiscard]] T get(std::string_view name) const {
    if (const T* value = find<T>(name)) return *value;
    fail(ErrorCode::InvalidGraph, "needs the attribute '{}'.", name);
  }

  template <typename T>
  [[nodiscard]] T get(std::string_view name, const std::type_identity_t<T>& fallback) const {
    const T* value = find<T>(name);
    return value != nullptr ? *value : fallback;
  }

  /// An integer attribute that means yes or no.
  [[nodiscard]] bool flag(std::string_view name, bool fallback = false) const {
    return get<Index>(name, fallback ? 1 : 0) != 0;
  }

  void set(std::string name, Attribute value) {
    entries_.insert_or_assign(std::move(name), std::move(value));
  }

  void erase(const std::string& name) { entries_.erase(name); }

  [[nodiscard]] const Map& entries() const { return entries_; }

 private:
  [[noreturn]] static void fail_wrong_type(std::string_view name, const Attribute& found,
                                           const Attribute& wanted);

  Map entries_;
};

}  // namespace redshank
