#include "vision/double.h"

#include <array>

#include "vision/weighed_runs.h"

namespace redshank::vision {
namespace {

// Of the pixels before, at and after half of a result's place. Each set sums to eight.
constexpr std::array kEven{1.0F, 6.0F, 1.0F};
constexpr std::array kOdd{0.0F, 4.0F, 4.0F};
constexpr int kGain = 8;
constexpr int kShift = 6;

/// Makes rows of the result, for one thread.
class Doubler {
 public:
  Doubler(const Image& in, const Surround& surround, bool reflects_first)
      : in_(in),
        reflects_first_(reflects_first),
        rows_(in, surround),
        margins_(in.with_type(ElementType::UInt16), {1, 1}, surround.outside,
                 to_pixel({surround.value.values[0] * kGain}, ElementType::UInt16)),
        sums_(margins_.row_bytes()),
        columns_{Scratch(in.width), Scratch(in.width)} {
    for (WeighedRuns& runs : across_)
      runs.point([&](Index tap) { return sums_.data() + margins_.offset(tap - 1); });
  }

  void operator()(Index y, std::uint8_t* out, Index width) {
    WeighedRuns& down = down_[y % 2];
    down.point([&](Index tap) {
      const Index source = y / 2 + tap - 1;
      return rows_.at(source < 0 && reflects_first_ ? 1 : source, rows_of(in_));
    });
    auto* const sums = reinterpret_cast<std::uint16_t*>(sums_.data() + margins_.offset());
    down.weigh_shorts(Depth::UInt8, sums, Depth::UInt16, in_.width);
    margins_.fill(sums_.data());
    if (reflects_first_) sums[-1] = sums[1];

    for (const std::size_t parity : {0, 1})
      across_[parity].weigh_shorts(Depth::UInt16, columns_[parity].data(), Depth::UInt8, in_.width,
                                   kShift);
    const auto* const even = columns_[0].data<std::uint8_t>();
    image_kernels().merge_planes({{even, columns_[1].data<std::uint8_t>()}, 2, out, width / 2});
    if (width % 2 == 1) out[width - 1] = even[width / 2];
  }

 private:
  const Image& in_;
  bool reflects_first_;
  SurroundedRows rows_;
  Margins margins_;
  Scratch sums_;

  // Each has the even and then the odd.
  std::array<Scratch, 2> columns_;
  std::array<WeighedRuns, 2> down_{WeighedRuns(kEven), WeighedRuns(kOdd)};
  std::array<WeighedRuns, 2> across_ = down_;
};

}  // namespace

void double_bytes(Call& call, const Image& in, const Surround& surround, bool reflects_first,
                  const Image& result) {
  call.for_rows(result.height, 5 * result.width, [&] {
    return [&, doubler = Doubler(in, surround, reflects_first)](Index y) mutable {
      doubler(y, result.row<std::uint8_t>(y), result.width);
    };
  });
}

}  // namespace redshank::vision
