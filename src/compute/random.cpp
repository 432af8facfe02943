#include "compute/random.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "base/cpu.h"
#include "compute/convert.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

constexpr Index kBatch = 512;
constexpr Index kGrain = 8192;

void load(const Numbers& numbers, Index first, Index count, double* values) {
  convert(numbers.type, element_at(numbers.data, numbers.type, first), ElementType::Float64, values,
          count);
}

/// Calls fill(first, count, values) for each batch, and stores the values. There is room for a
/// whole batch, and `first` is a multiple of that.
template <typename Real, typename Fill>
void fill_batches(const Numbers& out, Crew& crew, const Fill& fill) {
  const auto task = [&](Index first_batch, Index last_batch, int /*seat*/) {
    Real values[kBatch];
    for (Index first = first_batch * kBatch; first < last_batch * kBatch; first += kBatch) {
      const Index count = std::min(kBatch, out.count - first);
      fill(first, count, values);
      convert(element_type_of<Real>(), values, out.type, element_at(out.data, out.type, first),
              count);
    }
  };
  crew.for_ranges(ceil_div(out.count, kBatch), kGrain / kBatch, task);
}

/// out[i] = value_at(i)
template <typename Real, typename Function>
void fill_each(const Numbers& out, Crew& crew, Function value_at) {
  fill_batches<Real>(out, crew, [&](Index first, Index count, Real* values) {
    for (Index i = 0; i < count; ++i) values[i] = value_at(first + i);
  });
}

/// out[i] = function(i, in[i])
template <typename Function>
void map_each(const Numbers& in, const Numbers& out, Crew& crew, Function function) {
  fill_batches<double>(out, crew, [&](Index first, Index count, double* values) {
    load(in, first, count, values);
    for (Index i = 0; i < count; ++i) values[i] = function(first + i, values[i]);
  });
}

// Normal variables come from the Box-Muller transform: they are the coordinates of a point in a
// uniform direction, at a distance of sqrt(-2 log(u)) for a uniform u.

double normal_in_float64(RandomStream stream, Index position) {
  return std::sqrt(-2 * std::log1p(-stream.fraction(2 * position))) *
         std::cos(2 * std::numbers::pi * stream.fraction(2 * position + 1));
}

/// The sum of the Taylor series of cos(x), from 0, or of sin(x) / x, from 1, for |x| <= pi / 2.
template <int Power>
float alternating_series(float square) {
  if constexpr (Power > 10) {
    return 1;
  } else {
    return 1 -
           square * (1.0F / ((Power + 1) * (Power + 2))) * alternating_series<Power + 2>(square);
  }
}

/// Each word makes two variables, and all but the first loop run on vectors.
void normals_in_float32(RandomStream stream, Index first, Index count, float* values) {
  const Index pairs = ceil_div(count, 2);
  float distances[kBatch / 2];
  std::int32_t turns[kBatch / 2];
  for (Index i = 0; i < pairs; ++i) {
    const std::uint64_t bits = stream.bits(first + i);
    distances[i] = (static_cast<float>(bits >> 33) + 0.5F) * 0x1p-31F;
    turns[i] = static_cast<std::int32_t>(bits);
  }

  active_kernels().map({{kernels::UnaryKind::Log}, {distances}, {distances}, 1, pairs});

  // The angle covers the right half of the circle, and the lowest bit mirrors it.
  for (Index i = 0; i < pairs; ++i) {
    const float distance = std::sqrt(-2 * distances[i]);
    const float angle = static_cast<float>(turns[i]) * (std::numbers::pi_v<float> * 0x1p-32F);
    const auto side = static_cast<float>(1 - 2 * (turns[i] & 1));
    values[2 * i] = distance * side * alternating_series<0>(angle * angle);
    values[2 * i + 1] = distance * angle * alternating_series<1>(angle * angle);
  }
}

/// Turns logits into the running sums of their unnormalised probabilities.
void accumulate_softmax(std::vector<double>& logits, Index row) {
  double largest = -std::numeric_limits<double>::infinity();
  for (const double logit : logits) largest = kMax(largest, logit);
  if (!std::isfinite(largest)) {
    fail(ErrorCode::InvalidArgument, "cannot draw from row {}, whose largest logit is {}.", row,
         largest);
  }

  double sum = 0;
  for (double& logit : logits) {
    sum += std::exp(logit - largest);
    logit = sum;
  }
}

}  // namespace

void draw_normal(RandomStream stream, float mean, float deviation, const Numbers& out, Crew& crew) {
  if (out.type == ElementType::Float64) {
    fill_each<double>(out, crew,
                      [=](Index i) { return mean + deviation * normal_in_float64(stream, i); });
    return;
  }
  fill_batches<float>(out, crew, [=](Index first, Index count, float* values) {
    normals_in_float32(stream, first, count, values);
    std::transform(values, values + count, values, [=](float x) { return mean + deviation * x; });
  });
}

void draw_uniform(RandomStream stream, float low, float high, const Numbers& out, Crew& crew) {
  // With no more bits than a float32 holds, a fraction does not round up to 1.
  const int bits = out.type == ElementType::Float64 ? 53 : 24;
  const double step = std::ldexp(static_cast<double>(high) - low, -bits);
  fill_each<double>(out, crew, [=](Index i) {
    return low + step * static_cast<double>(static_cast<Index>(stream.bits(i) >> (64 - bits)));
  });
}

void draw_bernoulli(RandomStream stream, const Numbers& probabilities, const Numbers& out,
                    Crew& crew) {
  map_each(probabilities, out, crew, [=](Index i, double probability) {
    if (std::isnan(probability) || probability < 0 || probability > 1)
      fail(ErrorCode::InvalidArgument, "needs probabilities from 0 to 1, not {}.", probability);
    return stream.fraction(i) < probability ? 1.0 : 0.0;
  });
}

void drop_out(RandomStream stream, double ratio, const Numbers& in, const Numbers& out, bool* kept,
              Crew& crew) {
  map_each(in, out, crew, [=, scale = 1 / (1 - ratio)](Index i, double x) {
    kept[i] = stream.fraction(i) >= ratio;
    return x * (kept[i] ? scale : 0);
  });
}

void draw_classes(RandomStream stream, Index rows, const Numbers& logits, const Numbers& out,
                  Crew& crew) {
  if (out.count == 0) return;
  const Index classes = logits.count / rows;
  const Index samples = out.count / rows;

  crew.for_ranges(rows, kGrain / (classes + samples), [&](Index first, Index last, int /*seat*/) {
    std::vector<double> sums(classes);
    for (Index row = first; row < last; ++row) {
      load(logits, row * classes, classes, sums.data());
      accumulate_softmax(sums, row);

      // A fraction of the total rounds to less than it, so some sum is greater.
      for (Index i = row * samples; i < (row + 1) * samples; ++i) {
        const Index drawn =
            std::ranges::upper_bound(sums, stream.fraction(i) * sums.back()) - sums.begin();
        convert(ElementType::Int64, &drawn, out.type, element_at(out.data, out.type, i), 1);
      }
    }
  });
}

}  // namespace redshank::compute
