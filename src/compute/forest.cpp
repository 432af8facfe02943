#include "compute/forest.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/buffer.h"
#include "base/element_types.h"
#include "compute/flat_trees.h"

namespace redshank::compute {
namespace {

using Aggregate = Trees::Aggregate;

constexpr Index kLanes = FlatTrees<std::uint32_t>::kLanes;

// A block of rows goes through one tree at a time. Its keys and sums should stay in the nearer
// caches meanwhile, but a longer block has more use of each node that it fetches.
constexpr Index kBlockBytes = Index{64} << 10;

// Fewer steps than this, some microseconds' worth, do not pay for a task.
constexpr Index kLeastTaskSteps = 8192;

// Asking whether every lane has reached a leaf costs a quarter of a step, and often a
// misprediction.
constexpr Index kStepsBetweenChecks = 4;

/// The node that each lane has reached.
using Lanes = std::array<std::size_t, kLanes>;

/// Takes every lane down to a leaf, which is at most `depth` steps away. The keys of a lane start
/// at keys + lane * LaneStride.
template <Index LaneStride, typename Key>
[[gnu::always_inline]] inline void walk(const Key* words, const Key* keys, Index depth, Lanes& at) {
  using Flat = FlatTrees<Key>;

  for (Index left = depth; left > 0; --left) {
#pragma GCC unroll 8
    for (Index lane = 0; lane < kLanes; ++lane) {
      const std::size_t node = at[lane];
      const Key key = (keys + lane * LaneStride)[words[node + Flat::kColumn]];
      const Key side = words[node + Flat::kThreshold] < key ? 1 : 0;
      at[lane] = words[node + Flat::kChildren] + side;
    }
    if (left % kStepsBetweenChecks != 0) continue;

    Key columns = 0;
#pragma GCC unroll 8
    for (Index lane = 0; lane < kLanes; ++lane) columns |= words[at[lane] + Flat::kColumn];
    if (columns == 0) return;
  }
}

/// Calls visitor(combine), where combine(total, weight) gives a target's new total.
template <typename Visitor>
void visit_aggregate(Aggregate aggregate, const Visitor& visitor) {
  if (is_additive(aggregate)) {
    visitor([](double total, double weight) { return total + weight; });
  } else {
    visitor([aggregate](double total, double weight) {
      return aggregate == Aggregate::Min ? std::fmin(total, weight) : std::fmax(total, weight);
    });
  }
}

template <typename Key>
class KeyedForest final : public Forest {
 public:
  using Flat = FlatTrees<Key>;

  KeyedForest(const Trees& trees, ElementType type, Flat flat)
      : flat_(std::move(flat)),
        type_(type),
        targets_(trees.targets),
        aggregate_(trees.aggregate),
        base_(trees.base),
        row_keys_(std::ssize(flat_.columns) + 1) {
    for (const typename Flat::Tree& tree : flat_.trees)
      steps_ += static_cast<Index>(tree.depth) + 1;
    for (const typename Flat::Column& column : flat_.columns)
      last_feature_ = std::max(last_feature_, column.feature);
  }

  [[nodiscard]] Index last_feature() const override { return last_feature_; }

  [[nodiscard]] Index scratch_bytes(Index rows, int threads) const override {
    if (!are_few(rows, threads)) return threads * block_bytes(block_rows(rows, threads));
    return block_bytes(rows) + tree_groups() * rows * kLanes * Index{sizeof(Key)};
  }

  void score(const Batch& batch, void* scratch, Crew& crew) const override {
    auto* const memory = static_cast<std::byte*>(scratch);
    if (are_few(batch.rows, crew.size())) {
      score_by_trees(batch, memory, crew);
      return;
    }

    const Index length = block_rows(batch.rows, crew.size());
    crew.for_each(ceil_div(batch.rows, length), [&](Index index, int seat) {
      const Index first = index * length;
      const Block block = start_block(batch, first, std::min(length, batch.rows - first),
                                      memory + seat * block_bytes(length));
      visit_aggregate(aggregate_, [&](auto combine) { walk_rows(block, combine); });
      finish_block(batch, block);
    });
  }

 private:
  /// Some rows in scratch memory, padded to whole groups of kLanes. Within a group, the keys of one
  /// column are adjacent.
  struct Block {
    Index first;
    Index rows;
    double* totals;
    Key* keys;
  };

  /// Whether there are too few rows to fill the lanes of several threads, so that trees must.
  static bool are_few(Index rows, int threads) { return rows < kLanes * std::min(threads, 4); }

  [[nodiscard]] Index tree_groups() const { return ceil_div(std::ssize(flat_.trees), kLanes); }

  [[nodiscard]] Index row_bytes() const {
    return targets_ * Index{sizeof(double)} + row_keys_ * Index{sizeof(Key)};
  }

  [[nodiscard]] Index block_bytes(Index rows) const {
    return round_up(round_up(rows, kLanes) * row_bytes(), kCacheLine);
  }

  /// A length that deals every thread as many blocks.
  [[nodiscard]] Index block_rows(Index rows, int threads) const {
    const Index longest = std::max(kBlockBytes / row_bytes(), kLanes);
    const Index shortest = std::min({kLeastTaskSteps / std::max<Index>(steps_, 1), longest, rows});
    const Index blocks = round_up(ceil_div(rows, longest), threads);
    return round_up(std::max(ceil_div(rows, blocks), shortest), kLanes);
  }

  [[nodiscard]] Index keys_of(Index row) const {
    return row / kLanes * kLanes * row_keys_ + row % kLanes;
  }

  Block start_block(const Batch& batch, Index first, Index rows, std::byte* memory) const {
    const Index padded = round_up(rows, kLanes);
    auto* const totals = reinterpret_cast<double*>(memory);
    auto* const keys = reinterpret_cast<Key*>(totals + padded * targets_);

    std::fill_n(totals, padded * targets_, is_additive(aggregate_) ? 0 : std::nan(""));
    std::fill_n(keys, padded * row_keys_, 0);

    constexpr TypeSet kTypes = sizeof(Key) == 4 ? TypeSet{ElementType::Float32, ElementType::Int32}
                                                : TypeSet{ElementType::Float64, ElementType::Int64};
    visit_type<kTypes>(type_, [&]<typename T>(std::type_identity<T>) {
      for (Index row = 0; row < rows; ++row) {
        const T* const features =
            static_cast<const T*>(batch.features) + (first + row) * batch.feature_stride;
        Key* key = keys + keys_of(row);
        for (const typename Flat::Column& column : flat_.columns) {
          key += kLanes;
          *key = order_key(features[column.feature], column.nan_key);
        }
      }
    });
    return {first, rows, totals, keys};
  }

  void finish_block(const Batch& batch, const Block& block) const {
    const auto trees = static_cast<double>(std::max<std::size_t>(flat_.trees.size(), 1));

    visit_type<kFloats>(batch.score_type, [&]<typename T>(std::type_identity<T>) {
      for (Index row = 0; row < block.rows; ++row) {
        T* const scores = static_cast<T*>(batch.scores) + (block.first + row) * batch.score_stride;
        for (Index target = 0; target < targets_; ++target) {
          double total = block.totals[row * targets_ + target];
          if (aggregate_ == Aggregate::Average) total /= trees;
          if (!is_additive(aggregate_) && std::isnan(total)) total = 0;
          scores[target] = static_cast<T>(total + (target < std::ssize(base_) ? base_[target] : 0));
        }
      }
    });
  }

  template <typename Combine>
  // NOLINTNEXTLINE(readability-non-const-parameter): it is written
  static void cast_votes(const typename Flat::Vote* vote, double* totals, Combine combine) {
    for (;; ++vote) {
      totals[vote->target] = combine(totals[vote->target], vote->weight);
      if (vote->is_last) [[likely]]
        return;
    }
  }

  /// Walks each tree with a row in every lane.
  template <typename Combine>
  [[gnu::noinline]] void walk_rows(const Block& block, Combine combine) const {
    const Key* const words = flat_.words.data();
    const typename Flat::Vote* const votes = flat_.votes.data();
    const Key* const end = block.keys + round_up(block.rows, kLanes) * row_keys_;

    for (const typename Flat::Tree tree : flat_.trees) {
      double* totals = block.totals;
      for (const Key* keys = block.keys; keys != end; keys += kLanes * row_keys_) {
        Lanes at;
        at.fill(tree.root);
        walk<1>(words, keys, tree.depth, at);

#pragma GCC unroll 8
        for (Index lane = 0; lane < kLanes; ++lane, totals += targets_)
          cast_votes(votes + words[at[lane]], totals, combine);
      }
    }
  }

  /// Walks a group of trees, one in every lane, and notes where the votes of each row's leaves are.
  void walk_trees(const Block& block, Index group, Key* leaves) const {
    const Key* const words = flat_.words.data();

    Lanes roots;
    Key depth = 0;
    for (Index lane = 0; lane < kLanes; ++lane) {
      const auto tree = flat_.trees[std::min(group * kLanes + lane, std::ssize(flat_.trees) - 1)];
      roots[lane] = tree.root;
      depth = std::max(depth, tree.depth);
    }

    for (Index row = 0; row < block.rows; ++row) {
      Lanes at = roots;
      walk<0>(words, block.keys + keys_of(row), depth, at);
#pragma GCC unroll 8
      for (Index lane = 0; lane < kLanes; ++lane) leaves[row * kLanes + lane] = words[at[lane]];
    }
  }

  void score_by_trees(const Batch& batch, std::byte* memory, Crew& crew) const {
    const Index rows = batch.rows;
    const Block block = start_block(batch, 0, rows, memory);
    auto* const leaves = reinterpret_cast<Key*>(memory + block_bytes(rows));

    const Index groups = tree_groups();
    const Index grain = ceil_div(kLeastTaskSteps * groups, std::max<Index>(steps_ * rows, 1));
    crew.for_ranges(groups, grain, [&](Index first, Index last, int) {
      for (Index group = first; group < last; ++group)
        walk_trees(block, group, leaves + group * rows * kLanes);
    });

    visit_aggregate(aggregate_, [&](auto combine) {
      for (std::size_t tree = 0; tree < flat_.trees.size(); ++tree) {
        const Key* const leaf = leaves + tree / kLanes * rows * kLanes + tree % kLanes;
        for (Index row = 0; row < rows; ++row)
          cast_votes(&flat_.votes[leaf[row * kLanes]], block.totals + row * targets_, combine);
      }
    });
    finish_block(batch, block);
  }

  Flat flat_;
  ElementType type_;
  Index targets_;
  Aggregate aggregate_;
  std::vector<double> base_;
  Index row_keys_;
  Index steps_ = 0;  // the most that one row takes
  Index last_feature_ = -1;
};

}  // namespace

std::unique_ptr<Forest> Forest::compile(const Trees& trees, ElementType type) {
  return visit_type<TypeSet{kFloats, kIndices}>(
      type, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Forest> {
        return std::make_unique<KeyedForest<OrderKey<T>>>(trees, type, flatten<T>(trees));
      });
}

}  // namespace redshank::compute
