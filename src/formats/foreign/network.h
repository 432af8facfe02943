// What every framework's model is: layers that read each other's results.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/foreign/translation.h"

namespace redshank::formats {

/// A result of a layer.
struct Port {
  std::size_t layer;
  std::size_t index = 0;

  friend bool operator==(Port, Port) = default;
};

struct NamedPort {
  std::string name;
  Port port;
};

struct Vertex {
  std::string type;
  std::string name;
  std::vector<Port> inputs{};

  /// Set if the reader has no rule for its type. It says why, unless that needs no saying.
  std::optional<std::string> refusal{};
};

struct Network {
  /// Gives a layer's results. Its errors read on from the layer's name.
  using Rule = std::function<Terms(std::size_t layer, const Terms& inputs)>;

  std::vector<Vertex> layers;
  std::vector<NamedPort> outputs;

  /// Replaces the outputs, if any names are given. `known` is all that may be asked for, and the
  /// last of a name counts.
  void choose_outputs(std::span<const std::string> names, std::span<const NamedPort> known);

  /// The layers that the outputs need, each after those that it reads unless they form a cycle.
  [[nodiscard]] std::vector<std::size_t> order() const;

  /// The layer that a value comes from, looking back through a few of the types `through`.
  [[nodiscard]] std::size_t origin_of(Port port, std::string_view through) const;

  /// Translates the layers that are needed. All that is not supported makes one error.
  void translate(Translation& translation, const Rule& rule) const;
};

/// Whether `word` is one of `words`, which are separated by spaces.
bool is_among(std::string_view word, std::string_view words);

/// The entry in a reader's tables that has this among its `types`, or null.
template <typename Entry>
const Entry* find_entry(std::initializer_list<std::span<const Entry>> tables,
                        std::string_view type) {
  for (const std::span<const Entry> table : tables) {
    for (const Entry& entry : table) {
      if (is_among(type, entry.types)) return &entry;
    }
  }
  return nullptr;
}

/// The position of a setting's value among `choices`. Any other is not supported.
std::size_t choose(std::string_view setting, std::string_view value,
                   std::initializer_list<std::string_view> choices);

/// Input i of a layer, which must have one.
Term input_at(const Terms& inputs, std::size_t i);

}  // namespace redshank::formats
