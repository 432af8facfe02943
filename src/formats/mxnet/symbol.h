// A -symbol.json, in which every setting is text as Python would write it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/companion.h"
#include "formats/foreign/network.h"

namespace redshank::formats::mxnet {

/// Errors read on from the node's name. "None" counts as absent.
struct Settings {
  std::map<std::string, std::string, std::less<>> entries;

  [[nodiscard]] bool has(std::string_view key) const { return word(key, "None") != "None"; }
  [[nodiscard]] std::string_view word(std::string_view key, std::string_view fallback = {}) const;
  [[nodiscard]] Index integer(std::string_view key) const;
  [[nodiscard]] Index integer(std::string_view key, Index fallback) const {
    return has(key) ? integer(key) : fallback;
  }
  [[nodiscard]] double real(std::string_view key, double fallback) const;
  [[nodiscard]] bool flag(std::string_view key, bool fallback = false) const;

  /// A tuple, a list or one number.
  [[nodiscard]] Integers integers(std::string_view key) const;
  [[nodiscard]] std::vector<std::optional<Index>> integers_or_none(std::string_view key) const;
};

struct Symbol {
  std::vector<Vertex> nodes;
  std::vector<Settings> settings;  // of each
  std::vector<Port> heads;
};

/// Every port is of a node that is there.
Symbol read_symbol(const File& file);

}  // namespace redshank::formats::mxnet
