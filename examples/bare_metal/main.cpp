// Draws noisy stripes in each direction, and has the network say which way they run.
#include <stdint.h>

#include "board.h"
#include "network.h"
#include "reference.h"

namespace {

/// A score is under 8 and comes of some 75 roundings of 2^-24, and a probability's relative error
/// is at most twice a score's absolute one.
constexpr float kTolerance = 2 * 8 * 75 * 0x1p-24F;

Image draw_stripes(const Direction& direction) {
  Image image{};
  uint32_t noise = 1;
  for (int y = 0; y < kImageSide; ++y) {
    for (int x = 0; x < kImageSide; ++x) {
      noise = noise * 1664525 + 1013904223;
      const bool bright = (x * direction.per_column + y * direction.per_row) % 3 == 0;
      image.pixels[y][x] = (bright ? 0.5F : 0) + static_cast<float>(noise) * 0x1p-33F;
    }
  }
  return image;
}

int likeliest(const Probabilities& probabilities) {
  int best = 0;
  for (int k = 1; k < kClasses; ++k) {
    if (probabilities.of[k] > probabilities.of[best]) best = k;
  }
  return best;
}

bool agree(const Probabilities& actual, const Probabilities& expected) {
  bool close = true;
  for (int k = 0; k < kClasses; ++k) {
    close &= __builtin_fabsf(actual.of[k] - expected.of[k]) <= kTolerance * expected.of[k];
  }
  return close;
}

void print_number(int number) {
  if (number >= 10) print_number(number / 10);
  const char digit[] = {static_cast<char>('0' + number % 10), '\0'};
  print(digit);
}

bool recognises(int direction) {
  const Image image = draw_stripes(kDirections[direction]);
  const Probabilities probabilities = classify(image);
  const int answer = likeliest(probabilities);
  const bool as_reference = agree(probabilities, classify_plainly(image));

  print(kDirections[direction].name);
  print(" stripes: ");
  print_number(static_cast<int>(100 * probabilities.of[answer]));
  print("% ");
  print(kDirections[answer].name);
  print(as_reference ? ", as plain loops give\n" : ", WHICH PLAIN LOOPS DO NOT GIVE\n");
  return answer == direction && as_reference;
}

}  // namespace

bool run_program() {
  pack_weights();

  bool succeeded = true;
  for (int direction = 0; direction < kClasses; ++direction) succeeded &= recognises(direction);
  return succeeded;
}
