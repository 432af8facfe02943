#include "compute/scores.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace redshank::compute {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The x at which the standard normal distribution function is p.
double probit(double p) {
  if (p > 0.5) return -probit(1 - p);
  if (p == 0.5) return 0;
  if (p == 0) return -kInfinity;

  // The logarithm of that function is concave, so Newton's method climbs to the root from this
  // lower bound, and six steps reach it from anywhere.
  const double wanted = std::log(p);
  double x = -std::sqrt(-2 * wanted);
  for (int step = 0; step < 6; ++step) {
    const double below = std::erfc(-x / std::numbers::sqrt2) / 2;
    const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    x += (wanted - std::log(below)) * below / density;
  }
  return x;
}

template <typename T>
void softmax(std::span<T> row, bool keeps_zeros) {
  // Votes that should cancel may leave this much.
  const auto takes_part = [&](T score) { return !keeps_zeros || !(std::abs(score) <= T(1e-7)); };

  T highest = std::numeric_limits<T>::lowest();
  for (const T score : row) {
    if (takes_part(score)) highest = std::max(highest, score);
  }

  double sum = 0;
  for (T& score : row) {
    score = takes_part(score) ? std::exp(score - highest) : 0;
    sum += score;
  }
  if (sum == 0) return;
  for (T& score : row) score = static_cast<T>(score / sum);
}

}  // namespace

template <typename T>
void transform_scores(ScoreTransform transform, std::span<T> scores, Index columns) {
  switch (transform) {
    case ScoreTransform::None: break;
    case ScoreTransform::Logistic:
      for (T& score : scores) score = 1 / (1 + std::exp(-score));
      break;
    case ScoreTransform::Probit:
      for (T& score : scores) score = static_cast<T>(probit(score));
      break;
    case ScoreTransform::Softmax:
    case ScoreTransform::SoftmaxZero:
      for (std::size_t first = 0; first < scores.size(); first += columns)
        softmax(scores.subspan(first, columns), transform == ScoreTransform::SoftmaxZero);
      break;
  }
}

template void transform_scores(ScoreTransform, std::span<float>, Index);
template void transform_scores(ScoreTransform, std::span<double>, Index);

}  // namespace redshank::compute
