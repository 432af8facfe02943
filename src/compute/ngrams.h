#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "compute/vocabulary.h"

namespace redshank::compute {

/// A list of n-grams, as a trie over the positions that their words have in a vocabulary.
class NGrams {
 public:
  /// `pool` holds the words of the 1-grams from starts[0] on, those of the 2-grams from starts[1]
  /// on, and so on. Throws if it cannot be cut so, or holds an n-gram twice.
  NGrams(const Tensor& pool, std::span<const Index> starts);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }

  /// Which runs of words count as n-grams.
  struct Search {
    Index shortest = 1;
    Index longest = 1;
    Index most_skips = 0;  // between each word of a run and the next
  };

  /// Calls found(n-gram) for each one that occurs in `words`, each time that it does.
  template <typename Found>
  void find(std::span<const Index> words, const Search& search, Found found) const {
    const Index length = std::ssize(words);
    for (Index start = 0; start < length; ++start) {
      if (words[start] == kAbsent) continue;
      if (search.shortest == 1 && ends_[words[start]] != kAbsent) found(ends_[words[start]]);
      if (search.longest == 1) continue;

      for (Index step = 1; step - 1 <= search.most_skips && start + step < length; ++step) {
        Index node = words[start];
        for (Index n = 2, at = start + step; n <= search.longest && at < length; ++n, at += step) {
          node = follow(node, words[at]);
          if (node == kAbsent) break;
          if (n >= search.shortest && ends_[node] != kAbsent) found(ends_[node]);
        }
      }
    }
  }

 private:
  static constexpr Index kAbsent = Vocabulary::kAbsent;

  void add(std::span<const Index> words);
  [[nodiscard]] Index follow(Index node, Index word) const;

  Vocabulary vocabulary_;
  Index words_;
  Index count_ = 0;
  std::vector<Index> ends_;  // the n-gram that ends at each node. A word is its own first node.
  std::unordered_map<Index, Index> edges_;  // by node * words_ + word
};

}  // namespace redshank::compute
