#include "vision/resampler.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "vision/offload.h"

namespace redshank::vision {
namespace {

using Form = RowResampler::Form;

template <std::size_t Bytes>
void pick_pixels(const std::byte* row, std::span<const Index> places, std::byte* out) {
  for (const Index place : places) {
    std::memcpy(out, row + place * Index{Bytes}, Bytes);
    out += Bytes;
  }
}

}  // namespace

Resampling::Resampling(const ImageShape& source, ResizeTaps taps, const Surround& surround)
    : source_(source),
      taps_(std::move(taps)),
      across_first_(goes_across_first()),
      keeps_columns_(std::ranges::adjacent_find(taps_.across.first,
                                                [](Index a, Index b) { return b != a + 1; }) ==
                     taps_.across.first.end()),
      form_(choose_form()),
      columns_(find_columns()),
      margins_(wide(), columns_.reach, surround.outside, to_pixel(surround.value, wide().type)),
      across_(taps_.across, source.channels, columns_.first, form_),
      in_place_(count_in_place()),
      rows_(source, surround) {}

bool Resampling::goes_across_first() const {
  const auto extent = [](const Taps& taps) { return taps.first.back() - taps.first.front() + 1; };
  const bool skips_most = extent(taps_.across) > 2 * taps_.across.count() * taps_.across.width();
  return taps_.rounds_between || extent(taps_.down) < taps_.down.count() ||
         (skips_most && source_.type == ElementType::UInt8);
}

Form Resampling::choose_form() const {
  if (!across_first_ || source_.type != ElementType::UInt8) return Form::Reals;
  // Bytes that are rounded between the passes must be Pillow's exactly, or the errors add up.
  return taps_.rounds_between ? Form::FixedPoint : Form::Bytes;
}

ImageShape Resampling::wide() const {
  return {columns_.count, 1, source_.channels,
          form_ == Form::Reals ? ElementType::Float32 : ElementType::UInt8};
}

Resampling::Columns Resampling::find_columns() const {
  const Index first = taps_.across.first.front();
  const Index end = taps_.across.first.back() + taps_.across.width();
  if (first >= 0 && end <= source_.width && (end - first) * source_.channels >= kernels::kLeastRun)
    return {first, end - first};
  return {0, source_.width, {std::max<Index>(-first, 0), std::max<Index>(end - source_.width, 0)}};
}

Index Resampling::count_in_place() const {
  if (wide().type != source_.type || columns_.reach.before > 0 || columns_.reach.after > 0)
    return 0;
  return across_.count_within(columns_.count * source_.pixel_bytes());
}

Index Resampling::row_cost() const {
  return (columns_.count * taps_.down.width() + taps_.across.count() * taps_.across.width()) *
         source_.channels;
}

Resampler::Resampler(const Resampling& plan)
    : plan_(plan),
      skipped_bytes_(plan.columns_.first * plan.source_.pixel_bytes()),
      ring_type_(plan.taps_.rounds_between ? plan.source_.type : ElementType::Float32),
      wide_(plan.margins_.row_bytes()),
      narrow_(float_bytes(plan.across_.room())),
      ring_(plan.across_first_ ? plan.taps_.down.width() : 0,
            plan.across_.room() * static_cast<Index>(size_of(ring_type_))) {}

void Resampler::pick(const std::byte* row, void* out) const {
  const std::span<const Index> places = plan_.taps_.across.first;
  auto* const to = static_cast<std::byte*>(out);
  const Index bytes = plan_.source_.pixel_bytes();
  if (plan_.keeps_columns_) {
    std::memcpy(to, row + places.front() * bytes, places.size() * bytes);
    return;
  }
  switch (bytes) {
    case 1: pick_pixels<1>(row, places, to); break;
    case 2: pick_pixels<2>(row, places, to); break;
    case 3: pick_pixels<3>(row, places, to); break;
    case 4: pick_pixels<4>(row, places, to); break;
    case 6: pick_pixels<6>(row, places, to); break;
    case 8: pick_pixels<8>(row, places, to); break;
    case 12: pick_pixels<12>(row, places, to); break;
    default: pick_pixels<16>(row, places, to); break;
  }
}

void Resampler::resample_source(const std::byte* row, std::byte* out) {
  const ImageShape& source = plan_.source_;
  const Index width = plan_.size().width;
  const Index in_place = plan_.in_place_;
  void* const sums = ring_type_ == ElementType::Float32 ? out : narrow_.data();
  plan_.across_(row, sums, 0, in_place);

  // The rest need a row of another type, or with margins, or with room after it.
  const Index first = in_place > 0 ? plan_.across_.start_of(in_place) : 0;
  const Index count = plan_.columns_.count * source.channels - first;
  if (plan_.form_ == Form::Reals) {
    image_kernels().convert_pixels({row + first * bytes_of(source.depth()), source.depth(),
                                    wide() + first * Index{sizeof(float)}, Depth::Float32, count});
  } else {
    std::memcpy(wide() + first, row + first, count);
  }
  plan_.margins_.fill(wide_.data());
  plan_.across_(wide(), sums, in_place, width);

  if (sums == out) return;
  image_kernels().convert_pixels({sums, plan_.form_ == Form::Reals ? Depth::Float32 : Depth::Int32,
                                  out, source.depth(), width * source.channels});
}

void Resampler::combine(void* out) {
  const ImageShape& source = plan_.source_;
  const auto weigh = [&](Depth in, void* to, Depth to_depth, Index width) {
    image_kernels().weigh_runs({runs_.data(), weights_.data(), std::ssize(runs_), in, to, to_depth,
                                width * source.channels, 1, 0, true});
  };

  if (!plan_.across_first_) {
    weigh(source.depth(), wide(), Depth::Float32, plan_.columns_.count);
    plan_.margins_.fill(wide_.data());
    plan_.across_(wide(), narrow_.data());
    runs_ = {narrow_.data()};
    weights_ = {1};
  }
  weigh(depth_of(ring_type_), out, source.depth(), plan_.size().width);
}

Tensor resample(Call& call, const Image& in, ResizeTaps taps, const Border& border,
                const Tensor& out) {
  const Surround surround = surround_of(call, border, in);
  const Image result = call.output(out, in.with_size({taps.across.count(), taps.down.count()}));
  if (Offload* const device = call.device()) {
    device->resample(in, taps, surround, {.ties_up = true}, result);
    return call.finish();
  }

  const Resampling plan(in, std::move(taps), surround);
  call.for_rows(result.height, plan.row_cost(), [&] {
    return [&, resampler = Resampler(plan)](Index y) mutable {
      resampler(y, rows_of(in), result.row(y));
    };
  });
  if (border.valid != nullptr) report_valid(border, plan.valid());
  return call.finish();
}

}  // namespace redshank::vision
