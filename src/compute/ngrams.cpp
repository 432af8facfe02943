#include "compute/ngrams.h"

namespace redshank::compute {

NGrams::NGrams(const Tensor& pool, std::span<const Index> starts)
    : vocabulary_(pool), words_(pool.size()), ends_(words_, kAbsent) {
  std::vector<Index> words(words_);
  vocabulary_.find(pool.type(), pool.data(), 0, words);

  for (Index n = 1; n <= std::ssize(starts); ++n) {
    const Index first = starts[n - 1];
    const Index last = n < std::ssize(starts) ? starts[n] : words_;
    if (first < 0 || last < first || last > words_ || (last - first) % n != 0) {
      fail(ErrorCode::InvalidGraph, "cannot take {}-grams from {} to {} in a pool of {}.", n, first,
           last, words_);
    }
    for (Index at = first; at < last; at += n) add(std::span(words).subspan(at, n));
  }
}

void NGrams::add(std::span<const Index> words) {
  Index node = words[0];
  for (const Index word : words.subspan(1)) {
    const auto [edge, is_new] = edges_.try_emplace(node * words_ + word, std::ssize(ends_));
    if (is_new) ends_.push_back(kAbsent);
    node = edge->second;
  }

  if (ends_[node] != kAbsent)
    fail(ErrorCode::InvalidGraph, "has the same n-gram at {} and at {}.", ends_[node], count_);
  ends_[node] = count_++;
}

Index NGrams::follow(Index node, Index word) const {
  if (word == kAbsent) return kAbsent;
  const auto edge = edges_.find(node * words_ + word);
  return edge != edges_.end() ? edge->second : kAbsent;
}

}  // namespace redshank::compute
