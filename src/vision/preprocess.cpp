// One pass from a frame to a model's input. For each row of that, a thread decodes the frame's rows
// that it needs, resamples them to one row of bytes, and scales each channel of that.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compute/convert.h"
#include "compute/copy.h"
#include "value/tensor.h"
#include "vision/decoder.h"
#include "vision/offload.h"
#include "vision/placement.h"
#include "vision/resampler.h"

namespace redshank::vision {
namespace {

/// The rows of a frame's crop, in a format that has the result's channels. For one thread.
class CropRows {
 public:
  /// Rows in RGB or grey are read as they are, since channels are picked at the end.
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
    height_ = result.shape().last(3)[is_planar ? 1 : 0];

    padding_ = to_pixel(options.padding, ElementType::UInt8);
    for (Index c = 0; c < channels_; ++c) {
      picks_[c] = info_of(rows).rgb[info_of(options.color).rgb[c]];
      scales_[c] = static_cast<float>(options.scale / options.deviation.values[c]);
      offsets_[c] = static_cast<float>(-options.mean.values[c] / options.deviation.values[c]);
    }
    fill_tables(options.type);
  }

  /// `row` is null where there is only padding. `spare` has room for one channel of it.
  void operator()(Index y, const std::uint8_t* row, std::uint8_t* spare) const {
    visit_unsigned(size_of(result_.type()), [&]<typename T>(std::type_identity<T>) {
      for (Index c = 0; c < channels_; ++c) {
        T* const out = static_cast<T*>(result_.data()) + c * channel_step_ + y * row_step_;
        pad(c, out, 0, row != nullptr ? visible_.x : width_);
        if (row == nullptr) continue;
        write(c, row, spare, out + visible_.x * pixel_step_);
        pad(c, out, visible_.x + visible_.width, width_);
      }
    });
  }

  /// Has a device write the whole result, from all the rows.
  void operator()(Call& call, const Image& rows) const {
    const Extents strides{row_step_, pixel_step_, channel_step_};
    for (Index c = 0; c < channels_ && (visible_.width < width_ || visible_.height < height_);
         ++c) {
      const Index entry = c * kLevels + static_cast<std::uint8_t>(padding_[c]);
      compute::copy_elements(
          view_of(tables_, {{height_, width_}, {0, 0}}, entry),
          view_of(result_, {{height_, width_}, Extents(strides.slice(0, 2))}, c * channel_step_),
          call.crew());
    }

    // The channels that are picked are in order, in reverse order, or all the same.
    const Extents shape{visible_.height, visible_.width, channels_};
    const Tensor whole = as_tensor(rows);
    call.device()->look_up(
        view_of(whole, {shape, {whole.strides()[0], row_channels_, picks_[1] - picks_[0]}},
                picks_[0]),
        view_of(tables_, {{kLevels, channels_}, {1, kLevels}}),
        view_of(result_, {shape, strides}, visible_.y * row_step_ + visible_.x * pixel_step_));
  }

 private:
  void scale(Index c, const std::uint8_t* in, void* out, Index count) const {
    image_kernels().convert_pixels(
        {in, Depth::UInt8, out, Depth::Float32, count, scales_[c], offsets_[c]});
  }

  /// The result for each level of each channel.
  void fill_tables(ElementType type) {
    std::array<std::uint8_t, kLevels> levels{};
    std::iota(levels.begin(), levels.end(), 0);
    std::vector<float> values(tables_.size());
    for (Index c = 0; c < channels_; ++c) scale(c, levels.data(), &values[c * kLevels], kLevels);

    if (kIntegers.contains(type)) {
      const float least = type == ElementType::Int8 ? -128 : 0;
      for (float& value : values) value = std::clamp(std::rint(value), least, least + 255);
    }
    compute::convert(ElementType::Float32, values.data(), type, tables_.data(), tables_.size());
  }

  template <typename T>
  [[nodiscard]] const T* table(Index c) const {
    return static_cast<const T*>(tables_.data()) + c * kLevels;
  }

  template <typename T>
  void pad(Index c, T* out, Index first, Index end) const {
    const T value = table<T>(c)[static_cast<std::uint8_t>(padding_[c])];
    if (pixel_step_ == 1) {
      std::fill(out + first, out + end, value);
    } else {
      for (Index x = first; x < end; ++x) out[x * pixel_step_] = value;
    }
  }

  /// A plane of float32 is computed in vectors, and anything else is looked up.
  template <typename T>
  void write(Index c, const std::uint8_t* row, std::uint8_t* spare, T* out) const {
    const Index count = visible_.width;
    const Index step = pixel_step_;
    image_kernels().reorder_pixels({row, row_channels_, spare, 1, count, {picks_[c]}});
    if (sizeof(T) == sizeof(float) && step == 1) {
      scale(c, spare, out, count);
    } else {
      const T* const entries = table<T>(c);
      for (Index x = 0; x < count; ++x) out[x * step] = entries[spare[x]];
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
  Index height_ = 0;
  PixelValue padding_{};
  std::array<std::uint8_t, 3> picks_{};
  std::array<float, 3> scales_{};
  std::array<float, 3> offsets_{};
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

/// A device takes the same steps, each over the whole image.
void preprocess_on_device(Call& call, const Planes& frame, Rect crop, Format format,
                          const ResizeTaps& taps, const Normalizer& normalize) {
  const auto new_image = [&](Size size) {
    return call.input(call.allocate_beside(
        ElementType::UInt8, Extents{size.height, size.width, info_of(format).channels}));
  };

  Image cropped = frame.pixels;
  cropped.width = crop.width;
  cropped.height = crop.height;
  cropped.data = frame.pixels.row(crop.y) + crop.x * cropped.channels;
  if (format != frame.format) {
    cropped = new_image(cropped.size());
    convert_frame(*call.device(), frame, {crop.x, crop.y},
                  {format, frame.matrix, cropped.size(), cropped});
  }

  const Image resized = new_image({taps.across.count(), taps.down.count()});
  call.device()->resample(cropped, taps, {}, {.ties_up = true}, resized);
  normalize(call, resized);
}

}  // namespace

Tensor preprocess(const Frame& frame, Size size, const Preprocessing& preprocessing,
                  const Tensor& out) {
  Call call("preprocess", Runs::Anywhere);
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
  ResizeTaps taps = resize_taps(source.size(), {placed.width, placed.height}, window,
                                preprocessing.interpolation);
  if (call.device() != nullptr) {
    preprocess_on_device(call, planes, placement.crop, format, taps, normalize);
    return call.finish();
  }

  const Resampling plan(source, std::move(taps), {});
  call.for_rows(size.height, plan.row_cost(), [&] {
    return [&, rows = CropRows(planes, placement.crop, format, plan.rows_needed()),
            resampler = Resampler(plan), row = Scratch(visible.width * source.channels),
            spare = Scratch(visible.width)](Index y) mutable {
      const bool is_padding = y < visible.y || y >= visible.y + visible.height;
      if (!is_padding) resampler(y - visible.y, rows, row.data());
      normalize(y, is_padding ? nullptr : row.data<std::uint8_t>(), spare.data<std::uint8_t>());
    };
  });
  return call.finish();
}

}  // namespace redshank::vision
