#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// Sums are kept by column, over a period that any number of channels divides. It is the same for
/// every instruction set, so that float64's roundings are.
constexpr Index kPeriod = 192;

template <typename Sum>
void add_columns(const SumMoments& args, const Sum (&sums)[kPeriod],
                 const Sum (&squares)[kPeriod]) {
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

template <typename T, typename Sum>
void add_elements(const T* in, Index count, Sum (&sums)[kPeriod], Sum (&squares)[kPeriod]) {
  for (Index start = 0; start < count; start += kPeriod) {
    const Index length = smaller(kPeriod, count - start);
    for (Index i = 0; i < length; ++i) {
      const Sum x = in[start + i];
      sums[i] += x;
      squares[i] += x * x;
    }
  }
}

/// The sums of so many periods of bytes fit in 16 bits, and all of their squares in 32.
constexpr Index kMostPeriods = 256;

/// Sets a vector's worth of columns from whole periods.
inline void sum_byte_columns(const uint8_t* in, Index periods, uint32_t* sums, uint32_t* squares) {
  // The even bytes and then the odd ones. A lane of `both` has two squares, the upper one shifted.
  Words plain[2] = {};
  Bits both[2] = {};
  Bits upper[2] = {};
  for (Index i = 0; i < periods; ++i) {
    const auto pairs = read<Words>(in + i * kPeriod);
    const Words bytes[2] = {pairs & 0xff, pairs >> 8};
    REDSHANK_UNROLL
    for (int odd = 0; odd < 2; ++odd) {
      const auto squared = as<Bits>(bytes[odd] * bytes[odd]);
      plain[odd] += bytes[odd];
      both[odd] += squared;
      upper[odd] += squared >> 16;
    }
  }

  const Bits by_byte[2][4] = {
      {as<Bits>(plain[0]) & 0xffff, as<Bits>(plain[1]) & 0xffff, as<Bits>(plain[0]) >> 16,
       as<Bits>(plain[1]) >> 16},
      {both[0] - (upper[0] << 16), both[1] - (upper[1] << 16), upper[0], upper[1]}};
  for (Index i = 0; i < kVectorBytes; ++i) {
    sums[i] = by_byte[0][i % 4][i / 4];
    squares[i] = by_byte[1][i % 4][i / 4];
  }
}

void add_byte_moments(const SumMoments& args, const uint8_t* in, Index count) {
  uint32_t sums[kPeriod];
  uint32_t squares[kPeriod];
  const Index periods = count / kPeriod;
  for (Index i = 0; i < kPeriod; i += kVectorBytes)
    sum_byte_columns(in + i, periods, sums + i, squares + i);
  add_elements(in + periods * kPeriod, count % kPeriod, sums, squares);
  add_columns(args, sums, squares);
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
    // Two pairs of extremes, as one would wait for each comparison. Vectors may be taken twice.
    VectorOf<T> low = filled(least);
    VectorOf<T> high = filled(greatest);
    VectorOf<T> other_low = low;
    VectorOf<T> other_high = high;
    const auto take_two = [&](Index first, Index second) {
      const VectorOf<T> a = vector_at(in + first);
      const VectorOf<T> b = vector_at(in + second);
      low = lesser(low, a);
      high = greater(high, a);
      other_low = lesser(other_low, b);
      other_high = greater(other_high, b);
    };
    const Index last = args.count - kStep;
    Index next = 0;
#pragma GCC unroll 2
    for (; next + kStep < last; next += 2 * kStep) take_two(next, next + kStep);
    take_two(smaller(next, last), last);
    low = lesser(low, other_low);
    high = greater(high, other_high);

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
      constexpr Index kMost = kMostPeriods * kPeriod;
      for (Index start = 0; start < args.count; start += kMost)
        add_byte_moments(args, in + start, smaller(kMost, args.count - start));
    } else {
      double sums[kPeriod] = {};
      double squares[kPeriod] = {};
      add_elements(in, args.count, sums, squares);
      add_columns(args, sums, squares);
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
