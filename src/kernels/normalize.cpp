// Kernels that rescale a row by its own statistics.

#include "kernels/fold.h"
#include "kernels/functions.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// A maximum that skips NaN. A softmax meets the NaN again in its sum.
struct Largest {
  static constexpr float kIdentity = -kInfinity;
  Vec operator()(Vec total, Vec x) const { return at_least(total, x); }
};

/// Replaces a row of scores by scale * scores + bias, and returns the largest.
[[gnu::always_inline]] inline Vec prepare_scores(float* scores, Index count, float scale,
                                                 const float* bias) {
  return fold(count, Largest{}, [&](Index c, auto lanes) {
    auto score = load(scores + c, lanes) * scale;
    if (bias != nullptr) score = score + load(bias + c, lanes);
    store(scores + c, score, lanes);
    return score;
  });
}

/// Stores exp(in - largest), and returns the sum.
[[gnu::always_inline]] inline Vec exponentiate(const float* in, float* out, Index count,
                                               Vec largest) {
  return fold(count, Sum{}, [&](Index c, auto lanes) {
    const auto e = exp_of_negative(load(in + c, lanes) - largest);
    store(out + c, e, lanes);
    return e;
  });
}

/// The maxima are counted apart from the other terms, whose sum would be lost beside their ones.
[[gnu::always_inline]] inline void log_softmax(const float* in, float* out, Index count,
                                               Vec largest) {
  const Vec rest = fold(count, Sum{}, [&](Index c, auto lanes) {
    const auto gap = load(in + c, lanes) - largest;
    return each([](Vec x, Vec e) { return x == 0 ? Vec{} : e; }, gap, exp_of_negative(gap));
  });

  // log(1 + rest), with the rounding error of the sum put back. That supposes one maximum.
  const Vec sum = rest + 1;
  const Vec log_sum = log(sum) + (rest - (sum - 1)) / sum;
  const Vec maxima = fold(count, Sum{}, [&](Index c, auto lanes) {
    const auto gap = load(in + c, lanes) - largest;
    store(out + c, gap - log_sum, lanes);
    return each([](Vec x) { return x == 0 ? splat(1) : Vec{}; }, gap);
  });
  if (maxima[0] == 1) return;

  const Vec excess = log((rest + maxima) / sum);
  for_each_vector(
      count, [&](Index c, Index lanes) { store(out + c, load(out + c, lanes) - excess, lanes); });
}

}  // namespace

[[gnu::flatten]] void normalize(const Normalize& args) {
  const Index count = args.columns;
  const auto size = static_cast<float>(count);

  for (Index r = 0; r < args.rows; ++r) {
    const float* const in = args.in.data + r * args.in.stride;
    float* const out = args.out.data + r * args.out.stride;

    // The variance is taken about the mean, in a second pass. The mean of squares less the square
    // of the mean would cancel.
    Vec mean{};
    if (args.centre) {
      mean = fold(count, Sum{}, [&](Index c, auto lanes) { return load(in + c, lanes); }) / size;
    }
    const Vec squares = fold(count, Sum{}, [&](Index c, auto lanes) {
      const auto deviation = load(in + c, lanes) - mean;
      return deviation * deviation;
    });
    const Vec factor = splat(1 / __builtin_sqrtf(squares[0] / size + args.epsilon));

    for_each_vector(count, [&](Index c, Index lanes) {
      Vec y = (load(in + c, lanes) - mean) * factor;
      if (args.scale != nullptr) y *= load(args.scale + c, lanes);
      if (args.bias != nullptr) y += load(args.bias + c, lanes);
      store(out + c, y, lanes);
    });
  }
}

[[gnu::flatten]] void softmax(const Softmax& args) {
  const Index count = args.columns;

  for (Index r = 0; r < args.rows; ++r) {
    const float* const in = args.in.data + r * args.in.stride;
    float* const out = args.out.data + r * args.out.stride;
    const Vec largest =
        fold(count, Largest{}, [&](Index c, auto lanes) { return load(in + c, lanes); });

    if (args.logarithm) {
      log_softmax(in, out, count, largest);
    } else {
      const Vec factor = 1 / exponentiate(in, out, count, largest);
      for_each_vector(count, [&](Index c, Index lanes) {
        store(out + c, load(out + c, lanes) * factor, lanes);
      });
    }
  }
}

[[gnu::flatten]] void softmax_block(const SoftmaxBlock& block) {
  const SoftmaxBlock args = block;  // which no store can change
  const Index count = args.columns;
  const Rows<float> scores = args.scores;

  // Separate loops over the rows let one row's work overlap the latency of another's.
  for (Index r = 0; r < args.rows; ++r) {
    float* const row = scores.data + r * scores.stride;
    const Vec largest =
        args.bias.data != nullptr
            ? prepare_scores(row, count, args.scale, args.bias.data + r * args.bias.stride)
            : prepare_scores(row, count, args.scale, nullptr);
    args.decays[r] = largest[0];
  }

  for_each_vector(args.rows, [&](Index r, Index lanes) {
    const Vec before = load(args.maxima + r, lanes);
    const Vec after = at_least(before, load(args.decays + r, lanes));
    store(args.maxima + r, after, lanes);
    store(args.decays + r, exp_of_negative(before - after), lanes);
  });

  for (Index r = 0; r < args.rows; ++r) {
    float* const row = scores.data + r * scores.stride;
    const Vec sum = exponentiate(row, row, count, splat(args.maxima[r]));
    args.sums[r] = args.sums[r] * args.decays[r] + sum[0];
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
