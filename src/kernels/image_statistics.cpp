#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// Sums are kept by column, over a period that any number of channels divides. It is the same for
/// every instruction set, so that float64's roundings are.
constexpr Index kPeriod = 192;

template <typename T, typename Sum, typename Square>
void add_moments(const SumMoments& args, const T* in, Index count) {
  Sum sums[kPeriod] = {};
  Sum squares[kPeriod] = {};
  for (Index start = 0; start < count; start += kPeriod) {
    const Index length = smaller(kPeriod, count - start);
    for (Index i = 0; i < length; ++i) {
      const Square x = in[start + i];
      sums[i] += x;
      squares[i] += static_cast<Square>(x * x);
    }
  }

  with_channels(args.channels, [&]<int Channels>() {
    for (int c = 0; c < Channels; ++c) {
      Sum sum = 0;
      Sum square = 0;
      for (Index i = c; i < kPeriod; i += Channels) {
        sum += sums[i];
        square += squares[i];
      }
      args.sums[c] += sum;
      args.squares[c] += square;
    }
  });
}

template <typename T>
void find_extremes_of(const FindExtremes& args) {
  constexpr Index kStep = kLanesOf<T>;
  const auto* const in = static_cast<const T*>(args.in);
  T least{};
  T greatest{};
  if constexpr (kIsReal<T>) {
    least = kInfinity;
    greatest = -kInfinity;
  } else {
    least = kGreatest<T>;
    greatest = kLeast<T>;
  }

  const auto take = [&](auto low, auto high, Index count) {
    for (Index i = 0; i < count; ++i) {
      least = lesser<T>(least, low[i]);
      greatest = greater<T>(greatest, high[i]);
    }
  };
  if (args.count < kStep) {
    take(in, in, args.count);
  } else {
    VectorOf<T> low = filled(least);
    VectorOf<T> high = filled(greatest);
    for (Index next = 0; next < args.count; next += kStep) {
      const VectorOf<T> x = vector_at(in + smaller(next, args.count - kStep));
      low = lesser(low, x);
      high = greater(high, x);
    }
    T lows[kStep];
    T highs[kStep];
    write(lows, low);
    write(highs, high);
    take(lows, highs, kStep);
  }
  *args.least = least;
  *args.greatest = greatest;
}

/// Moves lanes up, and takes the rest from the second vector.
template <int Distance>
struct Raised {
  static constexpr int at(int i) { return i >= Distance ? i - Distance : kLanes; }
};

/// Each lane plus those a multiple of `Distance` below it.
template <int Distance>
Bits running_sums(Bits v) {
  if constexpr (Distance >= kLanes) {
    return v;
  } else {
    return running_sums<2 * Distance>(v + shuffle<Raised<Distance>>(v, Bits{}));
  }
}

template <int Channels>
void integrate_as(const IntegrateRow args) {
  /// For each lane of the next vector, the last lane of this one that has the same channel.
  struct Carried {
    static constexpr int at(int i) { return kLanes - Channels + i % Channels; }
  };

  Bits carry{};
  const Index count = args.count * Channels;
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Bits sums = running_sums<Channels>(spread_bytes(args.in + i)) + carry;
    write(args.out + i, sums + vector_at(args.above + i));
    carry = shuffle<Carried>(sums, sums);
  }
  for (; i < count; ++i) {
    const uint32_t before = i < Channels ? 0 : args.out[i - Channels] - args.above[i - Channels];
    args.out[i] = args.above[i] + before + args.in[i];
  }
}

}  // namespace

void sum_moments(const SumMoments& args) {
  with_depth(args.depth, [&]<typename T>() {
    const auto* const in = static_cast<const T*>(args.in);
    if constexpr (sizeof(T) == 1) {
      // The squares of this many bytes fit in 32 bits.
      constexpr Index kMost = 341 * kPeriod;
      for (Index start = 0; start < args.count; start += kMost)
        add_moments<T, uint32_t, uint16_t>(args, in + start, smaller(kMost, args.count - start));
    } else {
      add_moments<T, double, double>(args, in, args.count);
    }
  });
}

void find_extremes(const FindExtremes& args) {
  with_depth(args.depth, [&]<typename T>() { find_extremes_of<T>(args); });
}

void integrate_row(const IntegrateRow& args) {
  with_channels(args.channels, [&]<int Channels>() { integrate_as<Channels>(args); });
}

}  // namespace redshank::kernels::REDSHANK_ISA
