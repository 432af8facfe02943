// A network that tells which way the stripes in a grey image run. Its weights are worked out, not
// trained. Tensors are channels last:
//
//   image (16,16,1) -> convolution 3x3, ReLU (14,14,8) -> depthwise 3x3 by 2 (7,7,8)
//                   -> mean (8) -> dense (4) -> softmax (4)
#pragma once

inline constexpr int kImageSide = 16;
inline constexpr int kWindow = 3;
inline constexpr int kTaps = kWindow * kWindow;
inline constexpr int kLinesSide = kImageSide - kWindow + 1;
inline constexpr int kBlurStride = 2;
inline constexpr int kBlurPadding = 1;
inline constexpr int kBlurredSide = (kLinesSide + 2 * kBlurPadding - kWindow) / kBlurStride + 1;

/// A line in this direction is where x * per_column + y * per_row is constant.
struct Direction {
  const char* name;
  int per_column;
  int per_row;
};

inline constexpr int kClasses = 4;
inline constexpr Direction kDirections[kClasses] = {
    {"horizontal", 0, 1}, {"vertical", 1, 0}, {"rising", 1, 1}, {"falling", 1, -1}};

/// For each direction, one finds bright lines and one dark lines.
inline constexpr int kChannels = 2 * kClasses;

struct Image {
  float pixels[kImageSide][kImageSide];
};

struct Probabilities {
  float of[kClasses];
};

struct Weights {
  float lines[kTaps][kChannels];
  float lines_bias[kChannels];
  float blur[kTaps][kChannels];
  float dense[kChannels][kClasses];
};

consteval Weights make_weights() {
  constexpr float kBinomial[kWindow] = {0.25F, 0.5F, 0.25F};

  Weights weights{};
  for (int channel = 0; channel < kChannels; ++channel) {
    const Direction& direction = kDirections[channel / 2];
    const float sign = channel % 2 == 0 ? 1 : -1;

    for (int tap = 0; tap < kTaps; ++tap) {
      const int y = tap / kWindow;
      const int x = tap % kWindow;
      const bool on_line = (x - 1) * direction.per_column + (y - 1) * direction.per_row == 0;
      weights.lines[tap][channel] = sign * (on_line ? 2.0F : -1.0F);
      weights.blur[tap][channel] = kBinomial[y] * kBinomial[x];
    }
    weights.lines_bias[channel] = -0.25F;  // passes over faint noise
    weights.dense[channel][channel / 2] = 2;
  }
  return weights;
}

inline constexpr Weights kWeights = make_weights();
