// The separable sampler: a separable stencil whose weights change from pixel to pixel.
//
// A pass along a row costs more than one between rows, so it runs on whichever image has fewer
// rows: on the result's as an image shrinks, and on the source's as it grows. It also comes first
// if it skips most of a row of bytes, which then need never be converted.
#pragma once

#include <vector>

#include "vision/border.h"
#include "vision/row_resampler.h"
#include "vision/row_ring.h"

namespace redshank::vision {

/// What threads share.
class Resampling {
 public:
  Resampling(const ImageShape& source, ResizeTaps taps, const Surround& surround);

  [[nodiscard]] Size size() const { return {taps_.across.count(), taps_.down.count()}; }

  /// How many neighbouring rows of the source must be there at once.
  [[nodiscard]] Index rows_needed() const { return across_first_ ? 1 : taps_.down.width(); }

  /// About the elements that a row of the result touches.
  [[nodiscard]] Index row_cost() const;

  /// Where the result does not depend on the border.
  [[nodiscard]] Rect valid() const { return taps_.inside(source_.size()); }

 private:
  friend class Resampler;

  /// The columns of the source that are read, and the margins that those need.
  struct Columns {
    Index first = 0;
    Index count = 0;
    Reach reach{};
  };
  [[nodiscard]] Columns find_columns() const;
  [[nodiscard]] bool goes_across_first() const;
  [[nodiscard]] RowResampler::Form choose_form() const;

  /// How many of the result's first columns can be taken across from the source's own rows.
  [[nodiscard]] Index count_in_place() const;

  /// The row that is taken across.
  [[nodiscard]] ImageShape wide() const;

  ImageShape source_;
  ResizeTaps taps_;
  bool across_first_;
  bool keeps_columns_;
  RowResampler::Form form_;
  Columns columns_;
  Margins margins_;
  RowResampler across_;
  Index in_place_;
  SurroundedRows rows_;
};

/// Makes rows of the result, for one thread.
class Resampler {
 public:
  explicit Resampler(const Resampling& plan);

  /// `inside` gives the source's rows.
  template <typename Inside>
  void operator()(Index y, Inside&& inside, void* out) {
    const Taps& down = plan_.taps_.down;
    if (down.width() == 1 && plan_.taps_.across.width() == 1)
      return pick(inside(down.first[y]), out);

    runs_.clear();
    weights_.clear();
    for (Index source = down.first[y]; const float weight : down.weights(y)) {
      const auto row = [&] { return plan_.rows_.at(source, inside) + skipped_bytes_; };
      if (weight != 0) {
        runs_.push_back(plan_.across_first_
                            ? ring_.at(source, [&](std::byte* to) { resample_source(row(), to); })
                            : row());
        weights_.push_back(weight);
      }
      ++source;
    }
    combine(out);
  }

 private:
  void pick(const std::byte* row, void* out) const;
  void resample_source(const std::byte* row, std::byte* out);
  void combine(void* out);

  [[nodiscard]] std::byte* wide() const { return wide_.data() + plan_.margins_.offset(); }

  const Resampling& plan_;
  Index skipped_bytes_;
  ElementType ring_type_;
  Scratch wide_;    // a row of the source's width, with margins
  Scratch narrow_;  // one of the result's
  RowRing ring_;
  std::vector<const void*> runs_;
  std::vector<float> weights_;
};

/// Resamples a whole image, and finishes the call.
Tensor resample(Call& call, const Image& in, ResizeTaps taps, const Border& border,
                const Tensor& out);

}  // namespace redshank::vision
