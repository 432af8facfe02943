#include "compute/support_vectors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/cpu.h"
#include "compute/matmul.h"

namespace redshank::compute {
namespace {

using Kind = Similarity::Kind;

// Every panel's width is a multiple of this.
constexpr Index kStrip = 8;

template <typename Function>
void apply(Rows<float> values, Index rows, Index columns, Function function) {
  for (Index row = 0; row < rows; ++row) {
    float* const first = values.data + row * values.stride;
    std::transform(first, first + columns, first, function);
  }
}

float power(float base, float exponent) {
  if (exponent == 2) return base * base;
  return exponent == 3 ? base * base * base : std::pow(base, exponent);
}

}  // namespace

SupportVectors::SupportVectors(std::span<const float> elements, Index count, Similarity similarity)
    : similarity_(similarity), packed_{.depth = std::ssize(elements) / count, .columns = count} {
  panels_ = Buffer(packed_.bytes());
  const Index depth = packed_.depth;
  packed_ = pack_into({elements.data(), depth, count, 1, depth}, panels_.as<float>());
}

void SupportVectors::compare(Rows<const float> rows, Index row_count, Rows<float> out) const {
  const Index count = packed_.columns;
  if (similarity_.kind == Kind::Radial) {
    find_squared_distances(rows, row_count, out);
  } else {
    multiply({.rows = row_count, .columns = count, .depth = packed_.depth, .a = rows, .c = out},
             packed_, 0);
  }

  const auto finish_with = [&](kernels::UnaryKind function) {
    active_kernels().map({{function}, {out.data, out.stride}, out, row_count, count});
  };
  const Similarity s = similarity_;
  switch (s.kind) {
    case Kind::Linear: break;
    case Kind::Polynomial:
      apply(out, row_count, count,
            [s](float x) { return power(s.gamma * x + s.offset, s.degree); });
      break;
    case Kind::Radial:
      apply(out, row_count, count, [s](float x) { return -s.gamma * x; });
      finish_with(kernels::UnaryKind::Exp);
      break;
    case Kind::Sigmoid:
      apply(out, row_count, count, [s](float x) { return s.gamma * x + s.offset; });
      finish_with(kernels::UnaryKind::Tanh);
      break;
  }
}

// A product would be quicker, but |x|^2 - 2 x.v + |v|^2 loses the distance between near neighbours
// that lie far from the origin, and those are the ones that count.
void SupportVectors::find_squared_distances(Rows<const float> rows, Index row_count,
                                            Rows<float> out) const {
  const Index width = active_kernels().panel_width;

  for (Index first = 0; first < packed_.columns; first += kStrip) {
    const float* const strip =
        panels_.as<float>() + first / width * packed_.panel_stride() + first % width;

    for (Index row = 0; row < row_count; ++row) {
      const float* const features = rows.data + row * rows.stride;
      float sums[kStrip] = {};
      for (Index k = 0; k < packed_.depth; ++k) {
        for (Index i = 0; i < kStrip; ++i) {
          const float difference = features[k] - strip[k * width + i];
          sums[i] += difference * difference;
        }
      }
      std::copy_n(sums, std::min(kStrip, packed_.columns - first),
                  out.data + row * out.stride + first);
    }
  }
}

double weighted_sum(const float* weights, const float* values, Index count) {
  double sums[kStrip] = {};
  Index first = 0;
  for (; first + kStrip <= count; first += kStrip) {
    for (Index i = 0; i < kStrip; ++i) sums[i] += double{weights[first + i]} * values[first + i];
  }
  for (; first < count; ++first) sums[0] += double{weights[first]} * values[first];
  return std::accumulate(sums, sums + kStrip, 0.0);
}

// Minimises p'Qp over the p that sum to one, a coordinate at a time. It stops where LIBSVM does,
// which is early enough to show in the third digit of what a model was trained to give.
void couple_probabilities(const float* wins, std::span<float> probabilities, double* scratch) {
  const Index classes = std::ssize(probabilities);
  const std::span p(scratch, classes);
  const std::span gradient(scratch + classes, classes);
  const auto q = [&](Index i) { return std::span(scratch + (2 + i) * classes, classes); };

  std::ranges::fill(p, 1 / static_cast<double>(classes));
  for (Index i = 0; i < classes; ++i) q(i)[i] = 0;
  for (Index i = 0; i < classes; ++i) {
    for (Index j = i + 1; j < classes; ++j) {
      const double win = std::clamp<double>(*wins++, 1e-7, 1 - 1e-7);
      q(i)[i] += (1 - win) * (1 - win);
      q(j)[j] += win * win;
      q(i)[j] = q(j)[i] = -win * (1 - win);
    }
  }

  const auto dot_p = [&](std::span<const double> other) {
    return std::inner_product(p.begin(), p.end(), other.begin(), 0.0);
  };
  const double tolerance = 0.005 / static_cast<double>(classes);

  for (Index sweep = 0; sweep < std::max<Index>(classes, 100); ++sweep) {
    for (Index i = 0; i < classes; ++i) gradient[i] = dot_p(q(i));
    const double objective = dot_p(gradient);
    const auto is_off = [&](double slope) { return std::abs(slope - objective) >= tolerance; };
    if (std::ranges::none_of(gradient, is_off)) break;

    for (Index i = 0; i < classes; ++i) {
      const double step = (dot_p(gradient) - gradient[i]) / q(i)[i];
      const double shrink = 1 / (1 + step);
      p[i] += step;
      for (Index j = 0; j < classes; ++j) {
        p[j] *= shrink;
        gradient[j] = (gradient[j] + step * q(i)[j]) * shrink;
      }
    }
  }
  std::ranges::transform(p, probabilities.begin(), [](double x) { return static_cast<float>(x); });
}

}  // namespace redshank::compute
