#include "ops/tree_attributes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ops/tables.h"

namespace redshank::ops {
namespace {

using compute::Trees;
using Test = Trees::Test;

/// One field of a table of `rows` rows.
template <typename T = Index>
std::span<const T> field(const Attributes& attributes, std::string_view name, Index rows) {
  const std::span<const T> values = list_of<T>(attributes, name);
  require_length(name, std::ssize(values), rows);
  return values;
}

/// The same for numbers, which may be in a tensor.
std::vector<double> real_field(const Attributes& attributes, const std::string& name, Index rows) {
  std::vector<double> values = AnyList(attributes, {name, name + "_as_tensor"}).numbers();
  require_length(name, std::ssize(values), rows);
  return values;
}

Index checked_position(std::string_view what, Index position, Index count) {
  if (position < 0 || position >= count)
    fail(ErrorCode::InvalidGraph, "refers to {} {}, but has {}.", what, position, count);
  return position;
}

/// Nodes with all but their tests and their children.
std::vector<Trees::Node> read_splits(const Attributes& attributes,
                                     const std::string& thresholds_name, Index count) {
  constexpr std::string_view kNanName = "nodes_missing_value_tracks_true";
  const std::span nan_passes = list_of<Index>(attributes, kNanName);
  if (!nan_passes.empty()) require_length(kNanName, std::ssize(nan_passes), count);
  const std::span features = field(attributes, "nodes_featureids", count);
  const std::vector<double> thresholds = real_field(attributes, thresholds_name, count);

  std::vector<Trees::Node> nodes(count);
  for (Index i = 0; i < count; ++i) {
    nodes[i] = {.nan_passes = !nan_passes.empty() && nan_passes[i] != 0,
                .feature = features[i],
                .threshold = thresholds[i]};
  }
  return nodes;
}

void make_branch(Trees::Node& node, Test test, Index if_true, Index if_false) {
  if (node.feature < 0) fail(ErrorCode::InvalidGraph, "splits on feature {}.", node.feature);
  node.test = test;
  node.if_true = if_true;
  node.if_false = if_false;
}

Test test_named(std::string_view name) {
  constexpr std::pair<std::string_view, Test> kNames[] = {
      {"LEAF", Test::Leaf},          {"BRANCH_LEQ", Test::LessOrEqual},
      {"BRANCH_LT", Test::Less},     {"BRANCH_GTE", Test::GreaterOrEqual},
      {"BRANCH_GT", Test::Greater},  {"BRANCH_EQ", Test::Equal},
      {"BRANCH_NEQ", Test::NotEqual}};
  for (const auto& [known, test] : kNames) {
    if (name == known) return test;
  }
  fail(ErrorCode::InvalidGraph, "has the unknown node mode '{}'.", name);
}

/// Finds the positions of nodes from their ids.
class Directory {
 public:
  Directory(std::span<const Index> tree_ids, std::span<const Index> node_ids)
      : node_ids_(node_ids), order_(node_ids.size()) {
    const auto ids_of = [&](Index at) { return std::pair(tree_ids[at], node_ids[at]); };
    std::iota(order_.begin(), order_.end(), 0);
    if (!std::ranges::is_sorted(order_, {}, ids_of)) std::ranges::sort(order_, {}, ids_of);

    if (const auto twin = std::ranges::adjacent_find(order_, {}, ids_of); twin != order_.end()) {
      fail(ErrorCode::InvalidGraph, "has two nodes with the id {} in tree {}.", node_ids[*twin],
           tree_ids[*twin]);
    }

    for (auto first = order_.begin(); first != order_.end();) {
      const Index id = tree_ids[*first];
      const auto last =
          std::find_if(first, order_.end(), [&](Index at) { return tree_ids[at] != id; });
      trees_.push_back({id, {first, last}});
      first = last;
    }
  }

  struct Tree {
    Index id;
    std::span<const Index> positions;  // in order of the nodes' ids
  };

  [[nodiscard]] std::span<const Tree> trees() const { return trees_; }

  [[nodiscard]] Index find(Index tree_id, Index id) const {
    const auto tree = std::ranges::lower_bound(trees_, tree_id, {}, &Tree::id);
    if (tree == trees_.end() || tree->id != tree_id)
      fail(ErrorCode::InvalidGraph, "refers to tree {}, which it does not have.", tree_id);
    return find(*tree, id);
  }

  [[nodiscard]] Index find(const Tree& tree, Index id) const {
    const std::span positions = tree.positions;
    const auto id_of = [&](Index at) { return node_ids_[at]; };

    // Ids nearly always count from zero.
    if (id >= 0 && id < std::ssize(positions) && id_of(positions[id]) == id) return positions[id];

    const auto found = std::ranges::lower_bound(positions, id, {}, id_of);
    if (found == positions.end() || id_of(*found) != id)
      fail(ErrorCode::InvalidGraph, "refers to node {}, which tree {} does not have.", id, tree.id);
    return *found;
  }

 private:
  std::span<const Index> node_ids_;
  std::vector<Index> order_;
  std::vector<Tree> trees_;
};

/// Gives the branches their tests and children. A root is the first node that is nobody's child.
void link_nodes(const Attributes& attributes, const Directory& directory, Trees& trees) {
  const Index count = std::ssize(trees.nodes);
  const std::span modes = field<std::string>(attributes, "nodes_modes", count);
  const std::span if_true = field(attributes, "nodes_truenodeids", count);
  const std::span if_false = field(attributes, "nodes_falsenodeids", count);

  std::vector<bool> is_child(count);
  for (const Directory::Tree& tree : directory.trees()) {
    for (const Index at : tree.positions) {
      const Test test = test_named(modes[at]);
      if (test == Test::Leaf) continue;
      Trees::Node& node = trees.nodes[at];
      make_branch(node, test, directory.find(tree, if_true[at]),
                  directory.find(tree, if_false[at]));
      is_child[node.if_true] = is_child[node.if_false] = true;
    }

    const auto root = std::ranges::find_if(tree.positions, [&](Index at) { return !is_child[at]; });
    if (root == tree.positions.end())
      fail(ErrorCode::InvalidGraph, "has a cycle in tree {}, and so no root.", tree.id);
    trees.roots.push_back(*root);
  }
}

/// Groups the votes by node. Some converters give branches votes too, which never count.
void attach_votes(const Attributes& attributes, const std::string& prefix,
                  const Directory& directory, Trees& trees) {
  const std::span targets = list_of<Index>(attributes, prefix + "_ids");
  const Index count = std::ssize(targets);
  const std::span tree_ids = field(attributes, prefix + "_treeids", count);
  const std::span node_ids = field(attributes, prefix + "_nodeids", count);
  const std::vector<double> weights = real_field(attributes, prefix + "_weights", count);

  std::vector<Index> owners(count);
  for (Index i = 0; i < count; ++i) {
    owners[i] = directory.find(tree_ids[i], node_ids[i]);
    ++trees.nodes[owners[i]].count;
  }

  Index next = 0;
  for (Trees::Node& node : trees.nodes) {
    node.first = next;
    next += std::exchange(node.count, 0);
  }

  trees.votes.resize(count);
  for (Index i = 0; i < count; ++i) {
    Trees::Node& owner = trees.nodes[owners[i]];
    trees.votes[owner.first + owner.count++] = {
        weights[i], checked_position(prefix, targets[i], trees.targets)};
  }
}

/// Gives each test of membership its set. NaN ends a set.
void attach_members(const Attributes& attributes, Trees& trees) {
  trees.members = AnyList(attributes, {"membership_values"}).numbers();
  const std::vector<double>& members = trees.members;

  auto next = members.begin();
  for (Trees::Node& node : trees.nodes) {
    if (node.test != Test::Member) continue;
    if (next == members.end())
      fail(ErrorCode::InvalidGraph, "has too few sets in 'membership_values'.");

    const auto end = std::find_if(next, members.end(), [](double x) { return std::isnan(x); });
    node.first = next - members.begin();
    node.count = end - next;
    next = end == members.end() ? end : end + 1;
  }
  if (next != members.end())
    fail(ErrorCode::InvalidGraph, "has too many sets in 'membership_values'.");
}

}  // namespace

Trees read_trees_by_id(const Attributes& attributes, std::string_view prefix, Index targets) {
  const std::span node_ids = list_of<Index>(attributes, "nodes_nodeids");
  const Index count = std::ssize(node_ids);
  const Directory directory(field(attributes, "nodes_treeids", count), node_ids);

  Trees trees{.nodes = read_splits(attributes, "nodes_values", count), .targets = targets};
  link_nodes(attributes, directory, trees);
  attach_votes(attributes, std::string(prefix), directory, trees);
  return trees;
}

Trees read_trees_by_position(const Attributes& attributes, Index targets) {
  const std::vector<double> modes = AnyList(attributes, {"nodes_modes"}).numbers();
  const std::span leaf_targets = list_of<Index>(attributes, "leaf_targetids");
  const Index branches = std::ssize(modes);
  const Index leaves = std::ssize(leaf_targets);
  Trees trees{.nodes = read_splits(attributes, "nodes_splits", branches), .targets = targets};

  // The leaves follow the branches.
  const auto children = [&](std::string_view ids_name, std::string_view leaves_name) {
    const std::span ids = field(attributes, ids_name, branches);
    const std::span is_leaf = field(attributes, leaves_name, branches);
    return [=](Index i) {
      return is_leaf[i] != 0 ? branches + checked_position("leaf", ids[i], leaves)
                             : checked_position("node", ids[i], branches);
    };
  };
  const auto if_true = children("nodes_truenodeids", "nodes_trueleafs");
  const auto if_false = children("nodes_falsenodeids", "nodes_falseleafs");

  for (Index i = 0; i < branches; ++i) {
    const bool is_known = modes[i] >= 0 && modes[i] <= static_cast<double>(Test::Member);
    if (!is_known) fail(ErrorCode::InvalidGraph, "has the unknown node mode {}.", modes[i]);
    make_branch(trees.nodes[i], static_cast<Test>(modes[i]), if_true(i), if_false(i));
  }
  attach_members(attributes, trees);

  const std::vector<double> weights = real_field(attributes, "leaf_weights", leaves);
  for (Index i = 0; i < leaves; ++i) {
    trees.nodes.push_back({.first = i, .count = 1});
    trees.votes.push_back({weights[i], checked_position("target", leaf_targets[i], targets)});
  }

  for (const Index root : attributes.get<Integers>("tree_roots"))
    trees.roots.push_back(checked_position("node", root, branches));
  return trees;
}

}  // namespace redshank::ops
