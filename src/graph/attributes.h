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
///
/// Nothing is inline, because half the engine includes this, and a map of variants is slow to
/// compile.
class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  Attributes();
  Attributes(std::initializer_list<Map::value_type> entries);
  Attributes(const Attributes& other);
  Attributes(Attributes&& other) noexcept;
  Attributes& operator=(const Attributes& other);
  Attributes& operator=(Attributes&& other) noexcept;
  ~Attributes();

  [[nodiscard]] bool has(std::string_view name) const;

  /// The attribute, or null.
  template <typename T>
  [[nodiscard]] const T* find(std::string_view name) const;

  template <typename T>
  [[nodiscard]] T get(std::string_view name) const;

  template <typename T>
  [[nodiscard]] T get(std::string_view name, const std::type_identity_t<T>& fallback) const;

  /// An integer attribute that means yes or no.
  [[nodiscard]] bool flag(std::string_view name, bool fallback = false) const;

  void set(std::string name, Attribute value);
  void erase(const std::string& name);

  [[nodiscard]] const Map& entries() const { return entries_; }

 private:
  Map entries_;
};

}  // namespace redshank
