// Elements of any depth in guarded memory, for the tests of the image kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "kernels/fixture.h"
#include "kernels/image.h"

namespace redshank::kernels {

inline constexpr Depth kDepths[] = {Depth::UInt8, Depth::Int16, Depth::UInt16, Depth::Float32};

/// Counts on both sides of every vector and block.
inline constexpr Index kCounts[] = {1, 3, 16, 31, 64, 127, 129, 200};

template <typename Visitor>
auto visit_depth(Depth depth, Visitor visitor) {
  switch (depth) {
    case Depth::UInt8: return visitor(uint8_t{});
    case Depth::Int16: return visitor(int16_t{});
    case Depth::UInt16: return visitor(uint16_t{});
    case Depth::Int32: return visitor(int32_t{});
    default: return visitor(float{});
  }
}

/// What a depth holds of a number.
inline double held(double x, Depth depth) {
  return visit_depth(depth, [&]<typename T>(T) -> double {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::is_integer)
      x = std::clamp<double>(std::rint(x), Limits::min(), Limits::max());
    return static_cast<T>(x);
  });
}

/// The low bits of an integer, as a depth holds them.
inline double wrapped(int64_t x, Depth depth) {
  return visit_depth(depth, [&]<typename T>(T) -> double { return static_cast<T>(x); });
}

class Elements {
 public:
  using Values = std::function<double(Index)>;

  /// Without `values`, they hold anything.
  Elements(Guard guard, Depth depth, Index count, const Values& values = {})
      : depth_(depth),
        count_(count),
        size_(visit_depth(depth, [](auto x) { return Index{sizeof x}; })),
        memory_(std::make_unique<GuardedRows>(guard, 1, count * size_, count * size_)) {
    for (Index i = 0; values && i < count; ++i)
      visit_depth(depth,
                  [&]<typename T>(T) { data<T>()[i] = static_cast<T>(held(values(i), depth)); });
  }

  /// Any value of an integer depth, or quarters of float32, from a seed.
  static Elements noise(Guard guard, Depth depth, Index count, unsigned seed = 0) {
    std::mt19937 generator(seed);
    return {guard, depth, count, [&](Index) {
              const auto bits = static_cast<int64_t>(generator());
              return depth == Depth::Float32 ? wrapped(bits, Depth::Int16) / 4
                                             : wrapped(bits, depth);
            }};
  }

  template <typename T = uint8_t>
  [[nodiscard]] T* data(Index first = 0) const {
    return reinterpret_cast<T*>(memory_->data() + first * size_);
  }

  double operator[](Index i) const {
    return visit_depth(depth_, [&]<typename T>(T) -> double { return data<T>()[i]; });
  }

  /// Whether the first `count`, or else all, are what the depth holds of `expected`.
  [[nodiscard]] testing::AssertionResult are(const Values& expected, double tolerance = 0,
                                             Index count = -1) const {
    for (Index i = 0; i < (count < 0 ? count_ : count); ++i) {
      const double wanted = held(expected(i), depth_);
      if (std::abs((*this)[i] - wanted) <= tolerance) continue;
      return testing::AssertionFailure()
             << "Element " << i << " of " << count_ << " at depth " << static_cast<int>(depth_)
             << " is " << (*this)[i] << ", not " << wanted;
    }
    return testing::AssertionSuccess();
  }

 private:
  Depth depth_;
  Index count_;
  Index size_;
  std::unique_ptr<GuardedRows> memory_;
};

/// Runs that each start one element after the last, and are no longer than they must be.
struct NoisyRuns {
  NoisyRuns(Guard guard, Depth depth, Index taps, Index count)
      : elements(Elements::noise(guard, depth, std::max(count, kLeastRun) + taps - 1)) {
    for (Index t = 0; t < taps; ++t) starts.push_back(elements.data(t));
  }

  Elements elements;
  std::vector<const void*> starts;
};

}  // namespace redshank::kernels
