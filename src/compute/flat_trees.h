// Decision trees in a form that is walked without branches.
//
// A feature becomes an unsigned key that sorts as its values do, and every test becomes
// `key > threshold`, with the threshold rounded to the features' type on the side that changes no
// result. NaN has the lowest key in one column of a feature and the highest in another, and a node
// reads the column that sends it the right way. A test for equality or membership is a binary
// search over the keys at which its answer changes.
#pragma once

#include <cstdint>
#include <vector>

#include "compute/order_key.h"
#include "compute/trees.h"

namespace redshank::compute {

template <typename Key>
struct FlatTrees {
  /// How many walks are in flight. A step waits some 12 cycles for two dependent loads, which is
  /// as long as the loads of eight steps take to issue.
  static constexpr Index kLanes = 8;

  // The fields of the node at words[n]. Two siblings are interleaved, so that they share a cache
  // line and the next node is words[n + kChildren] + (key > words[n + kThreshold]).
  static constexpr Index kThreshold = 0;
  static constexpr Index kColumn = 2;  // times kLanes
  static constexpr Index kChildren = 4;
  static constexpr Index kPairWords = 6;

  struct Column {
    Index feature;
    Key nan_key;
  };

  struct Tree {
    Key root;
    Key depth;
  };

  struct Vote {
    double weight;
    std::uint32_t target;
    bool is_last;  // of its leaf, which has at least one
  };

  /// A leaf is its own first child and reads column 0, whose keys are all zero, so a walk stays
  /// there. In place of a threshold it holds the position of its first vote.
  std::vector<Key> words;
  std::vector<Column> columns;  // from column 1 on
  std::vector<Tree> trees;
  std::vector<Vote> votes;
};

/// Flattens trees for features of type T. Throws if they have a cycle.
template <typename T>
FlatTrees<OrderKey<T>> flatten(const Trees& trees);

}  // namespace redshank::compute
