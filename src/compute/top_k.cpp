// A row is filtered against a bar, which k of its elements are known to beat. Those that pass
// gather in a list, which is cut back to k whenever it fills, and that raises the bar. Most of a
// long row is thus dismissed a vector at a time.

#include "compute/top_k.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

#include "base/buffer.h"
#include "base/element_types.h"
#include "compute/lines.h"
#include "compute/order_key.h"

namespace redshank::compute {
namespace {

// A candidate is a key above an index, in one integer. So the best is the least, no two are equal,
// and they can be compared without branching.
using NarrowCandidate = std::uint64_t;
__extension__ using WideCandidate = unsigned __int128;

constexpr Index kChunk = 32;

bool has_narrow_candidates(const TopK& form) {
  return size_of(form.type) <= 4 && std::in_range<std::uint32_t>(form.columns);
}

/// How many candidates make a list full. A row that is not much longer than k is taken whole.
Index full_length(const TopK& form) {
  return form.columns <= 4 * form.k + kChunk ? form.columns : 2 * form.k + 8;
}

/// Room for a list, and after it for as many elements.
Index seat_bytes(const TopK& form) {
  const Index size = has_narrow_candidates(form) ? sizeof(NarrowCandidate) : sizeof(WideCandidate);
  return round_up(checked_multiply(full_length(form) + kChunk, size + size_of(form.type)),
                  kCacheLine);
}

/// Moves the median of three samples to its sorted place, with all that are less before it.
template <typename Candidate>
Candidate* partition(Candidate* first, Candidate* last) {
  Candidate& low = *first;
  Candidate& middle = first[(last - first) / 2];
  Candidate& high = last[-1];
  const auto order = [](Candidate& a, Candidate& b) {
    const Candidate least = a < b ? a : b;
    b ^= a ^ least;
    a = least;
  };
  order(low, high);
  order(high, middle);
  order(low, high);

  const Candidate pivot = high;
  Candidate* border = first;
  for (Candidate* next = first; next != last - 1; ++next) {
    const Candidate x = std::exchange(*next, *border);
    *border = x;
    border += x < pivot ? 1 : 0;
  }
  std::swap(*border, high);
  return border;
}

constexpr Index kFew = 12;

/// Sorts at most kFew candidates, by counting those that are less than each.
template <typename Candidate>
void sort_few(Candidate* first, Index count) {
  Candidate copy[kFew];
  std::copy_n(first, count, copy);
  for (Index i = 0; i < count; ++i) {
    Index place = 0;
    for (Index j = 0; j < count; ++j) place += copy[j] < copy[i] ? 1 : 0;
    first[place] = copy[i];
  }
}

/// Fills the places [from, to) as a sort of [first, last) would, with all that are less before
/// them.
template <typename Candidate>
void sort_places(Candidate* first, Candidate* last, Candidate* from, Candidate* to, int depth) {
  while (first < to && from < last) {
    if (last - first <= kFew) {
      sort_few(first, last - first);
      return;
    }
    if (depth-- == 0) {
      // The pivots have been bad, and more like them would take quadratic time.
      std::partial_sort(first, std::min(to, last), last);
      return;
    }
    Candidate* const pivot = partition(first, last);
    sort_places(first, pivot, from, to, depth);
    first = pivot + 1;
  }
}

template <typename Candidate>
void sort_places(Candidate* list, Index count, Index from, Index to) {
  const int depth = 3 * static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  sort_places(list, list + count, list + from, list + to, depth);
}

/// Lists the places in a chunk of those elements that `loses` does not dismiss, and counts them.
template <typename T, typename Loses>
Index filter(const T* chunk, Index length, T bar, Loses loses, std::uint8_t* places) {
  if (length == kChunk) {
    OrderKey<T> losers = 0;  // as wide as an element, to vectorise well
    for (Index i = 0; i < kChunk; ++i) losers += loses(chunk[i], bar) ? 1 : 0;
    if (losers == kChunk) return 0;
  }

  Index count = 0;
  for (Index i = 0; i < length; ++i) {
    places[count] = i;
    count += loses(chunk[i], bar) ? 0 : 1;
  }
  return count;
}

/// The next value down from x, or up, unless there is none.
template <typename T>
std::optional<T> neighbour(T x, bool below) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    const T end = below ? -Limits::infinity() : Limits::infinity();
    return x != end ? std::optional(std::nextafter(x, end)) : std::nullopt;
  } else {
    if (x == (below ? Limits::min() : Limits::max())) return std::nullopt;
    return static_cast<T>(below ? x - 1 : x + 1);
  }
}

/// The best element of each of kChunk neighbouring columns of a matrix. NaN may be overlooked.
template <typename T, typename Beats>
void find_leaders(const T* matrix, Index rows, Index stride, Beats beats, T* leaders) {
  T best[kChunk];
  std::copy_n(matrix, kChunk, best);
  for (Index r = 1; r < rows; ++r) {
    const T* const row = matrix + r * stride;
#pragma GCC unroll 8
    for (Index i = 0; i < kChunk; ++i) best[i] = beats(row[i], best[i]) ? row[i] : best[i];
  }
  std::copy_n(best, kChunk, leaders);
}

template <typename T, typename Candidate>
class Selection {
 public:
  Selection(const TopK& form, Candidate* list)
      : k_(form.k),
        columns_(form.columns),
        full_(full_length(form)),
        largest_(form.largest),
        list_(list) {}

  void select(const T* row, T* values, Index* indices) const {
    std::optional<T> bar = opening_bar(row);
    Index count = bar ? 0 : full_;
    for (Index i = 0; i < count; ++i) list_[i] = candidate(row[i], i);

    for (Index first = count; first < columns_; first += kChunk) {
      if (!bar || count >= full_) {
        sort_places(list_, count, k_ - 1, k_);
        count = k_;
        bar = row[index_of(list_[k_ - 1])];
      }

      // A comparison with NaN dismisses nothing, and leaves the keys to decide.
      std::uint8_t places[kChunk];
      const Index length = std::min(kChunk, columns_ - first);
      const Index passed = largest_
                               ? filter(row + first, length, *bar, std::less_equal{}, places)
                               : filter(row + first, length, *bar, std::greater_equal{}, places);
      for (Index i = 0; i < passed; ++i)
        list_[count++] = candidate(row[first + places[i]], first + places[i]);
    }

    // There are fewer than k only if the caller's memory has changed since the bar was set.
    for (; count < k_; ++count) list_[count] = candidate(row[count], count);

    sort_places(list_, count, 0, k_);
    for (Index i = 0; i < k_; ++i) {
      indices[i] = index_of(list_[i]);
      values[i] = row[indices[i]];
    }
  }

 private:
  static constexpr int kIndexBits = 4 * sizeof(Candidate);

  [[nodiscard]] Candidate candidate(T x, Index index) const {
    const OrderKey<T> key = order_key(x) ^ (largest_ ? ~OrderKey<T>{0} : 0);
    return Candidate{key} << kIndexBits | static_cast<Candidate>(index);
  }

  static Index index_of(Candidate x) { return static_cast<Index>(x << kIndexBits >> kIndexBits); }

  /// Deals a long row into groups, and sets a bar just short of the k-th best of their leaders.
  /// With twice k groups, few more than k elements pass it.
  std::optional<T> opening_bar(const T* row) const {
    const Index groups = round_up(2 * k_, kChunk);
    const Index rows = columns_ / groups;
    if (rows < 8) return std::nullopt;

    for (Index first = 0; first < groups; first += kChunk) {
      largest_ ? find_leaders(row + first, rows, groups, std::greater{}, leaders_ + first)
               : find_leaders(row + first, rows, groups, std::less{}, leaders_ + first);
    }
    for (Index i = 0; i < groups; ++i) list_[i] = candidate(leaders_[i], i);
    sort_places(list_, groups, k_ - 1, k_);
    return neighbour(leaders_[index_of(list_[k_ - 1])], largest_);
  }

  Index k_;
  Index columns_;
  Index full_;
  bool largest_;
  Candidate* list_;
  T* leaders_ = reinterpret_cast<T*>(list_ + full_ + kChunk);
};

}  // namespace

Index TopK::scratch_bytes(int threads) const {
  return checked_multiply(seat_bytes(*this), threads);
}

void TopK::operator()(const void* in, void* values, Index* indices, void* scratch,
                      Crew& crew) const {
  constexpr Index kCostOfChoice = 128;  // as a number of elements read
  const bool narrow = has_narrow_candidates(*this);

  crew.for_ranges(
      rows, grain_of(columns + k * kCostOfChoice), [&](Index first, Index last, int seat) {
        void* const list = static_cast<std::byte*>(scratch) + seat * seat_bytes(*this);
        visit_type<kNumbers>(type, [&]<typename T>(std::type_identity<T>) {
          const auto select = [&]<typename Candidate>(Candidate* candidates) {
            const Selection<T, Candidate> selection(*this, candidates);
            for (Index r = first; r < last; ++r) {
              selection.select(static_cast<const T*>(in) + r * row_stride,
                               static_cast<T*>(values) + r * k, indices + r * k);
            }
          };
          using Narrowest = std::conditional_t<sizeof(T) <= 4, NarrowCandidate, WideCandidate>;
          narrow ? select(static_cast<Narrowest*>(list))
                 : select(static_cast<WideCandidate*>(list));
        });
      });
}

}  // namespace redshank::compute
