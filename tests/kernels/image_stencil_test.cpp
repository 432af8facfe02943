#include <utility>

#include "kernels/image_fixture.h"

namespace redshank::kernels {
namespace {

TEST_P(Kernels, weigh_runs_SumsAndRoundsEitherWay) {
  const float weights[] = {1, -2, 3};
  for (const Depth from : kDepths) {
    for (const Depth to : kDepths) {
      for (const Index count : kCounts) {
        const NoisyRuns runs(guard(), from, 3, count);
        const Elements& in = runs.elements;
        const Elements out(guard(), to, count);
        const bool ties_up = count % 2 == 1 && to != Depth::Float32;
        table().image->weigh_runs(
            {runs.starts.data(), weights, 3, from, out.data(), to, count, 0.25F, 5, ties_up});
        EXPECT_TRUE(out.are([&](Index i) {
          const double sum = (in[i] - 2 * in[i + 1] + 3 * in[i + 2]) / 4 + 5;
          return ties_up ? std::floor(sum + 0.5) : sum;
        }));
      }
    }
  }
}

TEST_P(Kernels, weigh_shorts_WrapsItsSums) {
  const int16_t weights[] = {100, -2, 3};
  for (const Depth from : {Depth::UInt8, Depth::Int16}) {
    for (const Depth to : {Depth::Int16, Depth::Float32}) {
      for (const Index count : kCounts) {
        const NoisyRuns runs(guard(), from, 3, count);
        const Elements& in = runs.elements;
        const Elements out(guard(), to, count);
        table().image->weigh_shorts({runs.starts.data(), weights, 3, from, out.data(), to, count});
        EXPECT_TRUE(out.are([&](Index i) {
          return wrapped(std::llrint(100 * in[i] - 2 * in[i + 1] + 3 * in[i + 2]),
                         to == Depth::Int16 ? to : Depth::UInt16);
        }));
      }
    }
  }
}

TEST_P(Kernels, weigh_shorts_ShiftsIntoBytes) {
  const int16_t weights[] = {200, 56};
  for (const Index count : kCounts) {
    const NoisyRuns runs(guard(), Depth::UInt8, 2, count);
    const Elements& in = runs.elements;
    const Elements out(guard(), Depth::UInt8, count);
    table().image->weigh_shorts(
        {runs.starts.data(), weights, 2, Depth::UInt8, out.data(), Depth::UInt8, count, 8});
    EXPECT_TRUE(
        out.are([&](Index i) { return std::floor((200 * in[i] + 56 * in[i + 1]) / 256 + 0.5); }));
  }
}

TEST_P(Kernels, rank_runs_PicksFromTheSortedTaps) {
  constexpr std::pair<Index, Index> kRanks[] = {{1, 0}, {5, 0},   {5, 4},    {9, 4},
                                                {9, 3}, {25, 12}, {300, 270}};
  for (const Depth depth : kDepths) {
    for (const auto& taps_and_rank : kRanks) {
      const Index taps = taps_and_rank.first;
      const Index rank = taps_and_rank.second;
      for (const Index count : {3, taps < 100 ? 130 : 20}) {
        const NoisyRuns runs(guard(), depth, taps, count);
        const Elements out(guard(), depth, count);
        table().image->rank_runs({runs.starts.data(), taps, rank, depth, out.data(), count});
        EXPECT_TRUE(out.are([&](Index i) {
          std::vector<double> window(taps);
          for (Index t = 0; t < taps; ++t) window[t] = runs.elements[i + t];
          std::ranges::nth_element(window, window.begin() + rank);
          return window[rank];
        }));
      }
    }
  }
}

TEST_P(Kernels, keep_peaks_BreaksTiesUnlessStrict) {
  for (const Depth depth : kDepths) {
    for (const bool strict : {false, true}) {
      const Elements in(guard(), depth, 308, [&](Index) { return 1 + generator_() % 9; });
      const Elements out(guard(), depth, 300);
      const void* runs[9];
      for (Index t = 0; t < 9; ++t) runs[t] = in.data(t);
      table().image->keep_peaks({runs, strict, depth, out.data(), 300});
      EXPECT_TRUE(out.are([&](Index i) {
        for (Index t = 0; t < 9; ++t) {
          const bool may_tie = t == 4 || (t < 4 && !strict);
          if (in[i + t] > in[i + 4] - (may_tie ? 0 : 1)) return 0.0;
        }
        return in[i + 4];
      }));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
