#include "formats/foreign/network.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/spelling.h"
#include "formats/companion.h"

namespace redshank::formats {
namespace {

std::string label_of(const Vertex& layer) { return text("{} '{}'", layer.type, layer.name); }

/// What a model needs and Redshank lacks.
class Gaps {
 public:
  void add(const Vertex& layer, const std::string& reason) {
    layers_[{layer.type, reason}].push_back(layer.name);
  }

  [[nodiscard]] bool empty() const { return layers_.empty(); }

  [[noreturn]] void report() const {
    std::string list;
    for (const auto& [kind, names] : layers_) {
      const auto& [type, reason] = kind;
      list += text("\n  - {} ({}){}{}", type, quoted_list(names), reason.empty() ? "" : ", which ",
                   reason);
    }
    fail(ErrorCode::NotImplemented, "Redshank cannot run this model, as it does not support:{}",
         list);
  }

 private:
  std::map<std::pair<std::string, std::string>, Strings> layers_;
};

/// A layer has no results until it has been translated.
using Results = std::vector<std::optional<Terms>>;

Term result_at(Port port, const Network& network, const Results& results) {
  const std::optional<Terms>& given = results[port.layer];
  if (given && port.index < given->size()) return (*given)[port.index];

  const std::string label = label_of(network.layers[port.layer]);
  if (!given) fail(ErrorCode::InvalidGraph, "is in a cycle with {}.", label);
  fail(ErrorCode::InvalidGraph, "needs output {} of {}, which gives {} for inference.", port.index,
       label, given->size());
}

}  // namespace

void Network::choose_outputs(std::span<const std::string> names, std::span<const NamedPort> known) {
  if (!names.empty()) outputs.clear();
  for (const std::string& name : names) {
    const auto latest_first = std::views::reverse(known);
    if (const auto found = std::ranges::find(latest_first, name, &NamedPort::name);
        found != latest_first.end()) {
      outputs.push_back(*found);
      continue;
    }

    Strings all(known.size());
    std::ranges::transform(known, all.begin(), &NamedPort::name);
    const std::string* const guess = nearest(name, all);
    fail(ErrorCode::InvalidArgument, "No tensor is called '{}'.{}", name,
         guess != nullptr ? text(" Did you mean '{}'?", *guess) : "");
  }
  if (outputs.empty()) fail(ErrorCode::InvalidGraph, "The network has no output.");
}

std::vector<std::size_t> Network::order() const {
  std::vector<std::size_t> sorted;
  std::vector<bool> is_seen;
  const auto visit = [&](std::size_t root) {
    if (is_seen[root]) return;
    is_seen[root] = true;
    for (std::vector<Port> path{{root}}; !path.empty();) {
      const auto [layer, next] = path.back();
      if (next == layers[layer].inputs.size()) {
        sorted.push_back(layer);
        path.pop_back();
        continue;
      }
      ++path.back().index;
      const std::size_t input = layers[layer].inputs[next].layer;
      if (!is_seen[input]) path.push_back({input});
      is_seen[input] = true;
    }
  };

  is_seen.assign(layers.size(), false);
  for (const NamedPort& output : outputs) visit(output.port.layer);

  // Once more from each in turn, which keeps the file's own order where that will do.
  std::vector<std::size_t> needed = std::exchange(sorted, {});
  std::ranges::sort(needed);
  is_seen.assign(layers.size(), false);
  std::ranges::for_each(needed, visit);
  return sorted;
}

std::size_t Network::origin_of(Port port, std::string_view through) const {
  constexpr int kMostSteps = 32;
  std::size_t layer = port.layer;
  for (int step = 0; step < kMostSteps && is_among(layers[layer].type, through); ++step) {
    const auto& inputs = layers[layer].inputs;
    const auto next = std::ranges::find_if(
        inputs, [&](Port input) { return layers[input.layer].type != "Const"; });
    if (next == inputs.end()) break;
    layer = next->layer;
  }
  return layer;
}

void Network::translate(Translation& translation, const Rule& rule) const {
  const std::vector<std::size_t> needed = order();
  Gaps gaps;
  for (const std::size_t index : needed) {
    if (const auto& refusal = layers[index].refusal) gaps.add(layers[index], *refusal);
  }

  // Once there is a gap, this goes on only to find more.
  Results results(layers.size());
  for (const std::size_t index : needed) {
    const Vertex& layer = layers[index];
    if (layer.refusal) continue;
    try {
      Terms inputs;
      for (const Port port : layer.inputs) inputs.push_back(result_at(port, *this, results));
      translation.enter(layer.name);
      results[index] = rule(index, inputs);
    } catch (const FileError&) {
      if (gaps.empty()) throw;
      break;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::NotImplemented) gaps.add(layer, error.what());
      if (gaps.empty()) fail(ErrorCode::InvalidGraph, "{} {}", label_of(layer), error.what());
    }
  }
  if (!gaps.empty()) gaps.report();

  for (const auto& [name, port] : outputs) {
    try {
      translation.output(name, result_at(port, *this, results));
    } catch (const Error& error) {
      fail(error.code(), "The output '{}' {}", name, error.what());
    }
  }
}

bool is_among(std::string_view word, std::string_view words) {
  for (std::size_t start = 0; start < words.size();) {
    const std::size_t end = std::min(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) return true;
    start = end + 1;
  }
  return false;
}

std::size_t choose(std::string_view setting, std::string_view value,
                   std::initializer_list<std::string_view> choices) {
  const auto* const found =
      std::ranges::find_if(choices, [&](std::string_view words) { return is_among(value, words); });
  if (found == choices.end()) fail(ErrorCode::NotImplemented, "has the {} '{}'.", setting, value);
  return found - choices.begin();
}

Term input_at(const Terms& inputs, std::size_t i) {
  if (i < inputs.size()) return inputs[i];
  fail(ErrorCode::InvalidGraph, "has {} inputs, but needs at least {}.", inputs.size(), i + 1);
}

}  // namespace redshank::formats
