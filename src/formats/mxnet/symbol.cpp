#include "formats/mxnet/symbol.h"

#include <nlohmann/json.hpp>

#include "formats/foreign/numerals.h"
#include "formats/foreign/parsing.h"

namespace redshank::formats::mxnet {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse_value(std::string_view key, std::string_view value,
                               std::string_view wanted) {
  fail(ErrorCode::InvalidGraph, "needs {} for '{}', not '{}'.", wanted, key, value);
}

std::vector<Port> read_ports(const Json& list, std::size_t nodes) {
  std::vector<Port> ports;
  for (const Json& entry : list) {
    const auto number = [&](std::size_t i) {
      if (entry.at(i).is_number_unsigned()) return entry.at(i).get<std::size_t>();
      fail(ErrorCode::InvalidGraph, "An input or a head has a {} that is no index.",
           entry.at(i).type_name());
    };
    if (number(0) >= nodes)
      fail(ErrorCode::InvalidGraph, "It names node {}, but has only {}.", number(0), nodes);
    ports.push_back({number(0), number(1)});
  }
  return ports;
}

Symbol read_document(const Json& document) {
  Symbol symbol;
  const Json& nodes = document.at("nodes");
  for (const Json& node : nodes) {
    symbol.nodes.push_back({node.at("op").get<std::string>(), node.at("name").get<std::string>(),
                            read_ports(node.at("inputs"), nodes.size())});

    // The oldest files keep an operator's own settings in "param", apart from a user's notes.
    Settings& settings = symbol.settings.emplace_back();
    for (const char* const generation : {"param", "attr", "attrs"}) {
      if (!node.contains(generation)) continue;
      settings.entries.merge(node[generation].get<decltype(settings.entries)>());
    }
  }
  symbol.heads = read_ports(document.at("heads"), nodes.size());
  return symbol;
}

}  // namespace

std::string_view Settings::word(std::string_view key, std::string_view fallback) const {
  const auto found = entries.find(key);
  return found != entries.end() ? found->second : fallback;
}

Index Settings::integer(std::string_view key) const {
  if (!has(key)) fail(ErrorCode::InvalidGraph, "needs '{}'.", key);
  const Integers values = integers(key);
  if (values.size() != 1) refuse_value(key, word(key), "one number");
  return values[0];
}

double Settings::real(std::string_view key, double fallback) const {
  if (!has(key)) return fallback;
  if (const auto number = parse_number<double>(word(key))) return *number;
  refuse_value(key, word(key), "a number");
}

bool Settings::flag(std::string_view key, bool fallback) const {
  if (!has(key)) return fallback;
  if (!is_among(word(key), "True true 1 False false 0"))
    refuse_value(key, word(key), "True or False");
  return is_among(word(key), "True true 1");
}

Integers Settings::integers(std::string_view key) const {
  Integers values;
  for (const std::optional<Index> value : integers_or_none(key)) {
    if (!value) refuse_value(key, word(key), "whole numbers");
    values.push_back(*value);
  }
  return values;
}

std::vector<std::optional<Index>> Settings::integers_or_none(std::string_view key) const {
  constexpr std::string_view kBetween = "()[], L";  // Python 2 wrote 3L
  const std::string_view list = has(key) ? word(key) : "";
  std::vector<std::optional<Index>> values;
  for (std::size_t start = list.find_first_not_of(kBetween); start != std::string_view::npos;) {
    const std::size_t end = list.find_first_of(kBetween, start);
    const std::string_view item = list.substr(start, end - start);
    if (!values.emplace_back(parse_number<std::int32_t>(item)) && item != "None")
      refuse_value(key, list, "whole numbers of 32 bits");
    start = list.find_first_not_of(kBetween, end);
  }
  return values;
}

Symbol read_symbol(const File& file) try {
  return read_document(Json::parse(file.contents.bytes));
} catch (const Json::exception& error) {
  const std::string_view message = error.what();  // which starts with "[json.exception.KIND] "
  refuse_file(file, text("is not an MXNet symbol: {}.", message.substr(message.find(' ') + 1)));
} catch (const Error& error) {
  refuse_file(file, text("is damaged. {}", error.what()));
}

}  // namespace redshank::formats::mxnet
