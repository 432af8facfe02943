#include "reference.h"

namespace {

double line_at(const Image& image, int y, int x, int channel) {
  if (y < 0 || y >= kLinesSide || x < 0 || x >= kLinesSide) return 0;

  double sum = kWeights.lines_bias[channel];
  for (int tap = 0; tap < kTaps; ++tap) {
    const double pixel = image.pixels[y + tap / kWindow][x + tap % kWindow];
    sum += pixel * kWeights.lines[tap][channel];
  }
  return sum > 0 ? sum : 0;
}

double blurred_at(const Image& image, int y, int x, int channel) {
  const int top = y * kBlurStride - kBlurPadding;
  const int left = x * kBlurStride - kBlurPadding;

  double sum = 0;
  for (int tap = 0; tap < kTaps; ++tap) {
    const double line = line_at(image, top + tap / kWindow, left + tap % kWindow, channel);
    sum += line * kWeights.blur[tap][channel];
  }
  return sum;
}

double mean_of(const Image& image, int channel) {
  double sum = 0;
  for (int y = 0; y < kBlurredSide; ++y) {
    for (int x = 0; x < kBlurredSide; ++x) sum += blurred_at(image, y, x, channel);
  }
  return sum / (kBlurredSide * kBlurredSide);
}

/// By its series, which loses nothing since no score is negative.
double exponential(double x) {
  double sum = 1;
  double term = 1;
  for (int n = 1; term > sum * 1e-17; ++n) {
    term *= x / n;
    sum += term;
  }
  return sum;
}

}  // namespace

Probabilities classify_plainly(const Image& image) {
  double scores[kClasses] = {};
  for (int channel = 0; channel < kChannels; ++channel) {
    const double mean = mean_of(image, channel);
    for (int k = 0; k < kClasses; ++k) scores[k] += mean * kWeights.dense[channel][k];
  }

  double total = 0;
  for (const double score : scores) total += exponential(score);

  Probabilities result{};
  for (int k = 0; k < kClasses; ++k) {
    result.of[k] = static_cast<float>(exponential(scores[k]) / total);
  }
  return result;
}
