#include "compute/suppression.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <span>

#include "base/cpu.h"
#include "compute/lines.h"

namespace redshank::compute {
namespace {

/// A score's rank in the high half and a box in the low half, so that the best is the least.
using Candidate = std::uint64_t;

Candidate candidate_of(float score, Index box) {
  const auto bits = std::bit_cast<std::uint32_t>(score + 0.0F);  // the sum makes -0 equal to 0
  const std::uint32_t rank = bits ^ (((bits >> 31U) - 1) >> 1U);
  return Candidate{rank} << 32U | static_cast<Candidate>(box);
}

/// A box as the overlap kernel takes it.
using Box = std::array<float, 5>;

Box box_of(const float* given, bool centred) {
  Box box;
  for (int axis = 0; axis < 2; ++axis) {
    const float a = given[axis];
    const float b = given[axis + 2];
    box[axis] = centred ? a - b / 2 : std::min(a, b);
    box[axis + 2] = centred ? a + b / 2 : std::max(b, a);
  }
  box[4] = (box[2] - box[0]) * (box[3] - box[1]);
  return box;
}

/// One thread's work, a class at a time.
class Suppressor {
 public:
  explicit Suppressor(const Suppression& task)
      : task_(task),
        most_kept_(std::min(task.most_kept, task.count)),
        candidates_(std::make_unique_for_overwrite<Candidate[]>(2 * task.count)),
        kept_boxes_(most_kept_ * Box().size()) {}

  std::vector<std::uint32_t> run(const float* boxes, const float* scores) {
    std::vector<std::uint32_t> kept;
    visit_in_order(list_candidates(scores), candidates_.get() + task_.count,
                   [&](Candidate candidate) {
                     const auto index = static_cast<std::uint32_t>(candidate);
                     if (keep(box_of(boxes + Index{4} * index, task_.centred), std::ssize(kept)))
                       kept.push_back(index);
                     return std::ssize(kept) < most_kept_;
                   });
    return kept;
  }

 private:
  std::span<Candidate> list_candidates(const float* scores) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    if (task_.score_threshold == kInfinity) return {};
    const float least =
        task_.score_threshold ? std::nextafter(*task_.score_threshold, kInfinity) : -kInfinity;

    auto* const first = candidates_.get();
    Candidate* next = first;
    const auto add = [&](Index from, Index to) {
      for (Index i = from; i < to; ++i) {
        *next = candidate_of(scores[i], i);
        next += scores[i] >= least ? 1 : 0;
      }
    };

    // A detector's scores are nearly all under the threshold, so they are skipped in blocks.
    constexpr Index kBlock = 32;
    const Index count = task_.count;
    Index start = 0;
    for (; start + kBlock <= count; start += kBlock) {
      int passing = 0;
      for (Index i = 0; i < kBlock; ++i) passing += scores[start + i] >= least ? 1 : 0;
      if (passing > 0) add(start, start + kBlock);
    }
    add(start, count);
    return {first, next};
  }

  /// Calls visitor(candidate) from the best on, until it gives false. This is a radix sort that
  /// orders a bucket only on reaching it, since most candidates are never reached.
  template <typename Visitor>
  static bool visit_in_order(std::span<Candidate> candidates, Candidate* spare,
                             const Visitor& visitor) {
    constexpr int kDigitBits = 8;
    if (candidates.size() <= 32) {
      std::ranges::sort(candidates);
      return std::ranges::all_of(candidates, visitor);
    }

    Candidate least = candidates[0];
    Candidate greatest = least;
    for (const Candidate candidate : candidates) {
      least = std::min(least, candidate);
      greatest = std::max(greatest, candidate);
    }
    const int shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - kDigitBits, 0);
    const auto digit = [=](Candidate candidate) { return (candidate - least) >> shift; };

    std::array<std::uint32_t, 1U << kDigitBits> places{};
    for (const Candidate candidate : candidates) ++places[digit(candidate)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Candidate candidate : candidates) spare[places[digit(candidate)]++] = candidate;

    std::uint32_t start = 0;
    for (const std::uint32_t end : places) {
      if (end > start && !visit_in_order({spare + start, spare + end}, &candidates[start], visitor))
        return false;
      start = end;
    }
    return true;
  }

  /// Adds a box to the `count` that are kept, unless it overlaps one.
  bool keep(const Box& box, Index count) {
    auto* const rows = kept_boxes_.data();
    bool found = false;
    active_kernels().overlap(
        {box.data(), {rows, most_kept_}, count, task_.overlap_threshold, &found});
    if (found) return false;
    for (Index row = 0; row < std::ssize(box); ++row) rows[row * most_kept_ + count] = box[row];
    return true;
  }

  const Suppression& task_;
  Index most_kept_;
  std::unique_ptr<Candidate[]> candidates_;  // and as much again, to sort them
  std::vector<float> kept_boxes_;
};

}  // namespace

std::vector<std::vector<std::uint32_t>> suppress(const Suppression& task, Crew& crew) {
  if (task.count == 0 || task.most_kept <= 0) return {};

  std::vector<std::vector<std::uint32_t>> kept(task.batch * task.classes);
  std::vector<std::optional<Suppressor>> seats(crew.size());
  crew.for_ranges(std::ssize(kept), grain_of(task.count * 16),
                  [&](Index first, Index last, int seat) {
                    if (!seats[seat]) seats[seat].emplace(task);
                    for (Index i = first; i < last; ++i) {
                      kept[i] = seats[seat]->run(task.boxes + i / task.classes * task.count * 4,
                                                 task.scores + i * task.count);
                    }
                  });
  return kept;
}

}  // namespace redshank::compute
