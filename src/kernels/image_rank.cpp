#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// Stores select(tap) for each vector, where tap(t) loads that vector of run t.
template <typename T, typename Arguments, typename Select>
[[gnu::noinline]] void select_with(const Arguments args, Select select) {
  cover_runs<kLanesOf<T>>(args.count, args.out, sizeof(T), [&](Index offset, void* to) {
    write(to,
          select([&](Index t) { return vector_at(static_cast<const T*>(args.runs[t]) + offset); }));
  });
}

template <typename T, typename Combine>
[[gnu::noinline]] void fold_runs(const RankRuns args, Combine combine) {
  constexpr Index kStep = kLanesOf<T>;
  cover_runs<2 * kStep>(args.count, args.out, sizeof(T), [&](Index offset, void* to) {
    const auto run = [&](Index t) { return static_cast<const T*>(args.runs[t]) + offset; };
    VectorOf<T> first = vector_at(run(0));
    VectorOf<T> second = vector_at(run(0) + kStep);
    for (Index t = 1; t < args.taps; ++t) {
      first = combine(first, vector_at(run(t)));
      second = combine(second, vector_at(run(t) + kStep));
    }
    write(to, first);
    write(static_cast<T*>(to) + kStep, second);
  });
}

template <typename V>
void order(V& low, V& high) {
  const V least = lesser(low, high);
  high = greater(high, low);
  low = least;
}

/// With each three in order, the median of nine is that of three candidates.
template <typename Tap>
auto median_of_nine(Tap tap) {
  decltype(tap(0)) v[3][3];
  REDSHANK_UNROLL
  for (Index i = 0; i < 3; ++i) {
    REDSHANK_UNROLL
    for (Index j = 0; j < 3; ++j) v[i][j] = tap(3 * i + j);
    order(v[i][0], v[i][1]);
    order(v[i][1], v[i][2]);
    order(v[i][0], v[i][1]);
  }
  const auto middle = [](auto a, auto b, auto c) {
    return greater(lesser(a, b), lesser(greater(a, b), c));
  };
  return middle(greater(greater(v[0][0], v[1][0]), v[2][0]), middle(v[0][1], v[1][1], v[2][1]),
                lesser(lesser(v[0][2], v[1][2]), v[2][2]));
}

/// The comparisons of Batcher's odd-even merge sort.
template <int Count>
struct Network {
  constexpr Network() {
    for (int run = 1; run < Count; run *= 2) {
      for (int gap = run; gap >= 1; gap /= 2) {
        for (int i = 0; i + gap < Count; ++i) {
          const bool is_paired = gap == run ? (i & gap) == 0 : (i & gap) != 0;
          if (is_paired && i / (2 * run) == (i + gap) / (2 * run)) pairs[size++] = {i, i + gap};
        }
      }
    }
  }

  struct {
    int low, high;
  } pairs[Count * Count / 2] = {};
  int size = 0;
};

/// This is a whole sort, of which the compiler keeps what the middle depends on.
template <int Count, typename Tap>
auto median_of(Tap tap) {
  static constexpr Network<Count> kNetwork;
  decltype(tap(0)) v[Count];
  REDSHANK_UNROLL
  for (int t = 0; t < Count; ++t) v[t] = tap(t);
#pragma GCC unroll 256
  for (int i = 0; i < kNetwork.size; ++i)
    order(v[kNetwork.pairs[i].low], v[kNetwork.pairs[i].high]);
  return v[Count / 2];
}

// Keys are signed integers in the order of the elements. Each of these is its own inverse.
VectorOf<int8_t> to_keys(Bytes v) { return as<VectorOf<int8_t>>(v ^ 0x80); }
VectorOf<int16_t> to_keys(Words v) { return as<VectorOf<int16_t>>(v ^ 0x8000); }
VectorOf<int16_t> to_keys(VectorOf<int16_t> v) { return v; }
Ints to_keys(Vec v) { return as<Ints>(to_bits(v) ^ as<Bits>(as<Ints>(v) >> 31) >> 1); }

/// Whether at most `rank` of the taps have keys below `bound`, in each lane. Counts are unsigned
/// integers of the keys' size.
template <typename Count, typename Keys, typename Tap>
Keys has_few_below(Tap tap, Index taps, Index rank, Keys bound) {
  const auto count = [&](Index first, Index last) {
    VectorOf<Count> below{};
#pragma GCC unroll 4
    for (Index t = first; t < last; ++t) below = to_keys(tap(t)) < bound ? below + 1 : below;
    return below;
  };
  if (sizeof(Count) > 1 || taps <= 255) return as<Keys>(count(0, taps) <= static_cast<Count>(rank));

  Words even{};
  Words odd{};
  for (Index first = 0; first < taps; first += 255) {
    const auto some = as<Words>(count(first, smaller(first + 255, taps)));
    even += some & 0xff;
    odd += some >> 8;
  }
  const auto few = [&](Words below) { return as<Words>(below <= static_cast<uint16_t>(rank)); };
  return as<Keys>((few(even) & 0xff) | few(odd) << 8);
}

/// Finds the key at a rank bit by bit: it is the greatest that has no more keys below it.
template <typename Count, typename Tap>
auto at_rank(Tap tap, Index taps, Index rank) {
  using V = decltype(tap(0));
  using Keys = decltype(to_keys(V{}));
  constexpr Count kSign = kGreatest<Count> / 2 + 1;

  auto found = as<Keys>(filled(kSign));
  for (Count bit = kSign; bit != 0; bit /= 2) {
    const Keys candidate = found ^ as<Keys>(filled(bit));
    found = has_few_below<Count>(tap, taps, rank, candidate) ? candidate : found;
  }
  return as<V>(to_keys(as<V>(found)));
}

template <typename T, typename Count>
void rank_as(const RankRuns& args) {
  using V = VectorOf<T>;
  const Index taps = args.taps;
  const Index rank = args.rank;
  if (rank == 0) {
    fold_runs<T>(args, [](V a, V b) { return lesser(a, b); });
  } else if (rank == taps - 1) {
    fold_runs<T>(args, [](V a, V b) { return greater(a, b); });
  } else if (taps == 9 && rank == 4) {
    select_with<T>(args, [](auto tap) { return median_of_nine(tap); });
  } else if (taps == 25 && rank == 12) {
    select_with<T>(args, [](auto tap) { return median_of<25>(tap); });
  } else {
    select_with<T>(args, [=](auto tap) { return at_rank<Count>(tap, taps, rank); });
  }
}

}  // namespace

void rank_runs(const RankRuns& args) {
  switch (args.depth) {
    case Depth::UInt8: rank_as<uint8_t, uint8_t>(args); break;
    case Depth::Int16: rank_as<int16_t, uint16_t>(args); break;
    case Depth::UInt16: rank_as<uint16_t, uint16_t>(args); break;
    default: rank_as<float, uint32_t>(args); break;
  }
}

void keep_peaks(const KeepPeaks& args) {
  with_depth(args.depth, [&]<typename T>() {
    using V = VectorOf<T>;
    select_with<T>(args, [strict = args.strict](auto tap) {
      const auto greatest = [&](Index t) {
        return greater(greater(tap(t), tap(t + 1)), greater(tap(t + 2), tap(t + 3)));
      };
      const V before = greatest(0);
      const V after = strict ? greater(greatest(5), before) : greatest(5);
      const V centre = tap(4);
      const V so_far = centre >= before ? centre : V{};
      return centre > after ? so_far : V{};
    });
  });
}

}  // namespace redshank::kernels::REDSHANK_ISA
