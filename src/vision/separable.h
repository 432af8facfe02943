// The separable stencil. It weighs the rows of a window into one row of scratch, and then that
// row's neighbours into the result. So it reads an image in place, and keeps nothing from row to
// row.
#pragma once

#include <vector>

#include "vision/border.h"
#include "vision/weighed_runs.h"

namespace redshank::vision {

struct SeparableWeights {
  std::vector<float> across;
  std::vector<float> down;
  Finish finish{};

  [[nodiscard]] Size size() const { return {std::ssize(across), std::ssize(down)}; }
};

/// Sobel's weights for a size that is odd, or Scharr's.
SeparableWeights derivative_weights(int dx, int dy, int size);
SeparableWeights scharr_weights(int dx, int dy);

/// Checks the size of the gradients that edges and corners are found from.
void require_aperture(const Call& call, int aperture);

/// Filters rows, for one thread.
class SeparableFilter {
 public:
  SeparableFilter(const ImageShape& in, const SeparableWeights& weights, const Surround& surround,
                  ElementType out);

  /// `inside` gives the input's rows, of which it must keep a window's worth at once.
  template <typename Inside>
  void operator()(Index y, Inside&& inside, void* out) {
    down_.point([&](Index tap) { return rows_.at(y - above_ + tap, inside); });
    weigh_rows(out);
  }

 private:
  /// Sums of bytes are exact in 16 bits for as long as they fit.
  struct Plan {
    bool is_short_down = false;
    std::optional<int> shift{};  // if they are across as well
  };

  [[nodiscard]] Plan choose_plan() const;
  [[nodiscard]] ImageShape middle() const;
  [[nodiscard]] PixelValue margin_value(const SeparableWeights& weights,
                                        const Surround& surround) const;
  void weigh_rows(void* out);

  ImageShape in_;
  ElementType out_;
  Finish finish_;
  Index above_;
  WeighedRuns down_;
  WeighedRuns across_;
  Plan plan_;
  SurroundedRows rows_;
  Margins margins_;
  Scratch row_;
};

}  // namespace redshank::vision
