// One pass from a frame to a model's input. For each row of that, a thread decodes the frame's rows
// that it needs, resamples them to one row of bytes, and looks each byte up in its channel's table.

#include <algorithm>
#include <cmath>

#include "compute/convert.h"
#include "value/tensor.h"
#include "vision/decoder.h"
#include "vision/placement.h"
#include "vision/resampler.h"

namespace redshank::vision {
namespace {

constexpr Index kLevels = 256;

/// The rows of a frame's crop, in a format that has the result's channels. For one thread.
class CropRows {
 public:
  /// Rows in RGB or grey are read as they are, since the tables can pick channels.
  static Format format_for(Format frame, Format result) {
    const FormatInfo& info = info_of(frame);
    return info.is_yuv() || (result == Format::Gray && info.channels > 1) ? result : frame;
  }

  CropRows(const Planes& frame, Rect crop, Format format, Index kept)
      : frame_(frame),
        crop_(crop),
        channels_(info_of(format).channels),
        decode_(frame, format),
        is_direct_(format == frame.format && crop.width * channels_ >= kernels::kLeastRun),
        group_(std::max<Index>(info_of(frame.format).chroma_width, 1)),
        ring_(is_direct_ ? 0 : kept, (crop.width + 2) * channels_) {}

  const std::byte* operator()(Index y) {
    if (is_direct_) return frame_.pixels.row(crop_.y + y) + crop_.x * channels_;

    const Index extra = crop_.x % group_;
    const std::byte* const row = ring_.at(y, [&](std::byte* to) {
      decode_(crop_.y + y, crop_.x - extra, round_up(crop_.width + extra, group_),
              reinterpret_cast<std::uint8_t*>(to));
    });
    return row + extra * channels_;
  }

 private:
  const Planes& frame_;
  Rect crop_;
  Index channels_;
  Decoder decode_;
  bool is_direct_;
  Index group_;  // of pixels that are decoded together
  RowRing ring_;
};

/// Writes rows of the result. Threads may share it.
class Normalizer {
 public:
  Normalizer(const Preprocessing& options, Format rows, const Tensor& result, Rect visible)
      : channels_(info_of(options.color).channels),
        row_channels_(info_of(rows).channels),
        visible_(visible),
        result_(result),
        tables_(allocate(options.type, {channels_, kLevels})) {
    const bool is_planar = options.layout == TensorLayout::Nchw;
    const Tensor::Sizes strides = result.strides().last(3);
    channel_step_ = strides[is_planar ? 0 : 2];
    row_step_ = strides[is_planar ? 1 : 0];
    pixel_step_ = strides[is_planar ? 2 : 1];
    width_ = result.shape().last(3)[is_planar ? 2 : 1];

    padding_ = to_pixel(options.padding, ElementType::UInt8);
    for (Index c = 0; c < channels_; ++c)
      picks_[c] = info_of(rows).rgb[info_of(options.color).rgb[c]];
    fill_tables(options);
  }

  /// `row` is null where there is only padding.
  void operator()(Index y, const std::uint8_t* row) const {
    visit_unsigned(size_of(result_.type()),
                   [&]<typename T>(std::type_identity<T>) { write_row<T>(y, row); });
  }

 private:
  void fill_tables(const Preprocessing& options) {
    const bool is_signed = options.type == ElementType::Int8;
    std::vector<double> values(tables_.size());
    for (Index i = 0; i < tables_.size(); ++i) {
      const Index c = i / kLevels;
      const double value =
          (static_cast<double>(i % kLevels) * options.scale - options.mean.values[c]) /
          options.deviation.values[c];
      values[i] =
          kIntegers.contains(options.type)
              ? std::clamp(std::rint(value), is_signed ? -128.0 : 0, is_signed ? 127.0 : 255)
              : value;
    }
    compute::convert(ElementType::Float64, values.data(), options.type, tables_.data(),
                     tables_.size());
  }

  template <typename T>
  void write_row(Index y, const std::uint8_t* row) const {
    const Index first = row != nullptr ? visible_.x : width_;
    const Index count = row != nullptr ? visible_.width : 0;
    const Index step = pixel_step_;
    const Index row_step = row_channels_;

    for (Index c = 0; c < channels_; ++c) {
      const T* const table = static_cast<const T*>(tables_.data()) + c * kLevels;
      T* const out = static_cast<T*>(result_.data()) + c * channel_step_ + y * row_step_;
      const auto pad = [&, value = table[static_cast<std::uint8_t>(padding_[c])]](Index from,
                                                                                  Index to) {
        if (step == 1) {
          std::fill(out + from, out + to, value);
        } else {
          for (Index x = from; x < to; ++x) out[x * step] = value;
        }
      };

      pad(0, first);
      const Index pick = picks_[c];
#pragma GCC unroll 4
      for (Index x = 0; x < count; ++x) out[(first + x) * step] = table[row[x * row_step + pick]];
      pad(first + count, width_);
    }
  }

  Index channels_;
  Index row_channels_;
  Rect visible_;
  Tensor result_;
  Tensor tables_;
  Index channel_step_ = 0;
  Index row_step_ = 0;
  Index pixel_step_ = 0;
  Index width_ = 0;
  PixelValue padding_{};
  std::array<Index, 3> picks_{};
};

void check(const Call& call, const Preprocessing& options) {
  const FormatInfo& color = info_of(options.color);
  call.require(!color.is_yuv() && color.channels < 4,
               "the result must be RGB, BGR or grey, not {}.", color.name);
  call.require_type(
      options.type,
      {ElementType::Float32, ElementType::Float16, ElementType::UInt8, ElementType::Int8},
      "the result's type");

  call.require_channels(options.mean, color.channels, "the mean");
  call.require_channels(options.deviation, color.channels, "the deviation");
  call.require_channels(options.padding, color.channels, "the padding");
  call.require_finite({&options.scale, 1}, "the scale");
  call.require_finite(options.mean.values, "the mean");
  call.require_finite(options.deviation.values, "the deviation");
  for (Index c = 0; c < color.channels; ++c)
    call.require(options.deviation.values[c] != 0, "the deviation must not be zero.");
}

Tensor output_for(Call& call, Size size, const Preprocessing& options, const Tensor& out) {
  const Index channels = info_of(options.color).channels;
  const Extents batch = options.layout == TensorLayout::Nchw
                            ? Extents{1, channels, size.height, size.width}
                            : Extents{1, size.height, size.width, channels};
  return call.output(out, options.type, batch.slice(out && out.shape().size() == 3 ? 1 : 0));
}

}  // namespace

Tensor preprocess(const Frame& frame, Size size, const Preprocessing& preprocessing,
                  const Tensor& out) {
  Call call("preprocess");
  const Planes planes = planes_of(call, frame);
  check(call, preprocessing);
  const Placement placement = place(call, planes.size, size, preprocessing.framing);
  const Rect placed = placement.placed;
  const Rect visible = placement.visible;

  const Format format = CropRows::format_for(frame.format, preprocessing.color);
  const Normalizer normalize(preprocessing, format, output_for(call, size, preprocessing, out),
                             visible);
  const ImageShape source{placement.crop.width, placement.crop.height, info_of(format).channels};
  const Rect window{visible.x - placed.x, visible.y - placed.y, visible.width, visible.height};
  const Resampling plan(source,
                        resize_taps(source.size(), {placed.width, placed.height}, window,
                                    preprocessing.interpolation),
                        {});

  call.for_rows(size.height, plan.row_cost(), [&] {
    return [&, rows = CropRows(planes, placement.crop, format, plan.rows_needed()),
            resampler = Resampler(plan),
            row = Scratch(visible.width * source.channels)](Index y) mutable {
      const bool is_padding = y < visible.y || y >= visible.y + visible.height;
      if (!is_padding) resampler(y - visible.y, rows, row.data());
      normalize(y, is_padding ? nullptr : row.data<std::uint8_t>());
    };
  });
  return call.finish();
}

}  // namespace redshank::vision
