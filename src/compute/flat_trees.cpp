#include "compute/flat_trees.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <utility>

namespace redshank::compute {
namespace {

using Test = Trees::Test;

/// The key of the least T that is above `bound`, or equal to it if `inclusive`, if there is one.
template <typename T>
std::optional<OrderKey<T>> first_key_past(double bound, bool inclusive) {
  using Limits = std::numeric_limits<T>;

  if constexpr (std::is_integral_v<T>) {
    constexpr auto kLowest = static_cast<double>(Limits::min());
    const double whole = std::ceil(bound);
    if (whole < kLowest) return 0;
    if (whole >= -kLowest) return std::nullopt;

    const auto value = static_cast<T>(whole);
    if (inclusive || whole > bound) return order_key(value);
    return value < Limits::max() ? std::optional(order_key(value) + 1) : std::nullopt;
  } else {
    const auto nearest = static_cast<T>(bound);
    const bool is_past = inclusive ? nearest >= bound : nearest > bound;
    return order_key(nearest) + (is_past ? 0 : 1);
  }
}

/// A test as a function of the key: its answer for key 0, and the keys at which that changes.
template <typename Key>
struct Answers {
  bool first = false;
  std::vector<Key> changes;

  [[nodiscard]] bool after(std::size_t count) const { return first != (count % 2 == 1); }

  /// Keys must come in order.
  void change_at(std::optional<Key> key) {
    if (!key) return;
    if (*key == 0) {
      first = !first;
    } else if (!changes.empty() && changes.back() == *key) {
      changes.pop_back();
    } else {
      changes.push_back(*key);
    }
  }
};

template <typename T>
class Flattener {
 public:
  using Key = OrderKey<T>;
  using Flat = FlatTrees<Key>;

  explicit Flattener(const Trees& trees)
      : trees_(trees),
        skips_zeros_(can_skip_zeros(trees)),
        states_(trees.nodes.size()),
        subtrees_(trees.nodes.size()) {
    flat_.words.reserve((trees.nodes.size() / 2 + 2 * trees.roots.size()) * Flat::kPairWords);
  }

  Flat run() && {
    for (const Index root : trees_.roots) {
      visit(root);
      const Subtree& tree = subtrees_[root];
      flat_.trees.push_back({place(tree, tree), tree.depth});
    }
    return std::move(flat_);
  }

 private:
  /// A node whose descendants have been placed. It may itself be placed any number of times.
  struct Subtree {
    Key threshold = 0;
    Key column = 0;
    Key children = 0;
    Key depth = 0;
  };

  enum class State : std::uint8_t { New, Open, Done };

  /// The leaves of a fully grown forest list every class and vote for one. Where only some leaves
  /// are like that, keeping the zeros keeps the number of votes predictable.
  static bool can_skip_zeros(const Trees& trees) {
    const auto is_pure = [&](const Trees::Node& node) {
      return node.test != Test::Leaf ||
             std::ranges::count_if(std::span(trees.votes).subspan(node.first, node.count),
                                   [](Trees::Vote vote) { return vote.weight != 0; }) <= 1;
    };
    return is_additive(trees.aggregate) && std::ranges::all_of(trees.nodes, is_pure);
  }

  /// Flattens the nodes under `root`, children first. A tree may be too deep for recursion.
  void visit(Index root) {
    path_.assign(1, root);
    while (!path_.empty()) {
      const Index at = path_.back();
      const Trees::Node& node = trees_.nodes[at];

      if (states_[at] == State::New && node.test != Test::Leaf) {
        states_[at] = State::Open;
        for (const Index child : {node.if_false, node.if_true}) {
          if (states_[child] == State::Open)
            fail(ErrorCode::InvalidGraph, "has a cycle through the node at position {}.", child);
          path_.push_back(child);
        }
        continue;
      }

      if (states_[at] != State::Done)
        subtrees_[at] = node.test == Test::Leaf ? leaf(node) : branch(node);
      states_[at] = State::Done;
      path_.pop_back();
    }
  }

  Subtree leaf(const Trees::Node& node) {
    const std::size_t first = flat_.votes.size();
    for (const Trees::Vote vote : std::span(trees_.votes).subspan(node.first, node.count)) {
      if (vote.weight != 0 || !skips_zeros_)
        flat_.votes.push_back({vote.weight, static_cast<std::uint32_t>(vote.target), false});
    }

    // Minima and maxima pass over NaN.
    const double abstention =
        is_additive(trees_.aggregate) ? 0 : std::numeric_limits<double>::quiet_NaN();
    if (flat_.votes.size() == first) flat_.votes.push_back({abstention, 0, false});
    flat_.votes.back().is_last = true;
    return {.threshold = to_word(first)};
  }

  Subtree branch(const Trees::Node& node) {
    find_answers(node);

    Key nan_key = 0;
    if (std::is_floating_point_v<T> && answers_.first != node.nan_passes) {
      if (answers_.after(answers_.changes.size()) == node.nan_passes) {
        nan_key = std::numeric_limits<Key>::max();
      } else {
        answers_.first = node.nan_passes;
        answers_.changes.insert(answers_.changes.begin(), 1);
      }
    }
    return search(node, column_of(node.feature, nan_key), 0, answers_.changes.size());
  }

  void find_answers(const Trees::Node& node) {
    const Test test = node.test;
    const bool is_equality = test == Test::Equal || test == Test::NotEqual;
    answers_.changes.clear();
    answers_.first = test == Test::NotEqual;

    if (test == Test::Member) {
      const std::span members = std::span(trees_.members).subspan(node.first, node.count);
      std::vector<double> sorted(members.begin(), members.end());
      std::ranges::sort(sorted);
      sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
      for (const double member : sorted) change_around(member);
    } else if (std::isnan(node.threshold)) {
      return;
    } else if (is_equality) {
      change_around(node.threshold);
    } else {
      answers_.first = test == Test::LessOrEqual || test == Test::Less;
      answers_.change_at(
          first_key_past<T>(node.threshold, test == Test::Less || test == Test::GreaterOrEqual));
    }
  }

  void change_around(double value) {
    answers_.change_at(first_key_past<T>(value, true));
    answers_.change_at(first_key_past<T>(value, false));
  }

  /// Decides `node` for a key that is known to be past `first` changes, and at most `last`.
  Subtree search(const Trees::Node& node, Key column, std::size_t first, std::size_t last) {
    if (first == last) return subtrees_[answers_.after(first) ? node.if_true : node.if_false];

    const std::size_t middle = (first + last) / 2;
    const Subtree low = search(node, column, first, middle);
    const Subtree high = search(node, column, middle + 1, last);
    return {answers_.changes[middle] - 1, column, place(low, high),
            std::max(low.depth, high.depth) + 1};
  }

  Key column_of(Index feature, Key nan_key) {
    const auto [entry, is_new] = columns_.try_emplace({feature, nan_key});
    if (is_new) {
      flat_.columns.push_back({feature, nan_key});
      entry->second = to_word(flat_.columns.size() * Flat::kLanes);
    }
    return entry->second;
  }

  /// Appends two siblings, and gives the position of the first.
  Key place(const Subtree& low, const Subtree& high) {
    const Key at = to_word(flat_.words.size() + Flat::kPairWords) - Flat::kPairWords;
    flat_.words.insert(flat_.words.end(), {low.threshold, high.threshold, low.column, high.column,
                                           low.depth > 0 ? low.children : at,
                                           high.depth > 0 ? high.children : at + 1});
    return at;
  }

  static Key to_word(std::size_t position) {
    if (!std::in_range<Key>(position))
      fail(ErrorCode::NotImplemented, "has too many nodes to number in 32 bits.");
    return static_cast<Key>(position);
  }

  const Trees& trees_;
  bool skips_zeros_;
  std::vector<State> states_;
  std::vector<Subtree> subtrees_;
  std::vector<Index> path_;
  Answers<Key> answers_;
  std::map<std::pair<Index, Key>, Key> columns_;
  Flat flat_;
};

}  // namespace

template <typename T>
FlatTrees<OrderKey<T>> flatten(const Trees& trees) {
  return Flattener<T>(trees).run();
}

template FlatTrees<std::uint32_t> flatten<float>(const Trees&);
template FlatTrees<std::uint32_t> flatten<std::int32_t>(const Trees&);
template FlatTrees<std::uint64_t> flatten<double>(const Trees&);
template FlatTrees<std::uint64_t> flatten<std::int64_t>(const Trees&);

}  // namespace redshank::compute
