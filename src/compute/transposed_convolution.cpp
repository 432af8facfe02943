#include "compute/transposed_convolution.h"

#include <algorithm>
#include <numeric>

#include "base/cpu.h"

namespace redshank::compute {
namespace {

/// The distance between taps that reach the same phase.
Index tap_period(const WindowAxis& axis) {
  return axis.stride / std::gcd(axis.stride, axis.dilation);
}

/// A phase's own window on one axis, and the first output that it makes.
std::pair<WindowAxis, Index> phase_axis(const WindowAxis& axis, Index first_tap, Index taps) {
  const Index reach = axis.position(0, first_tap);
  const Index first = (reach % axis.stride + axis.stride) % axis.stride;
  return {{.input = axis.output,
           .output = first < axis.input ? ceil_div(axis.input - first, axis.stride) : 0,
           .taps = taps,
           .dilation = -tap_period(axis) * axis.dilation / axis.stride,
           .pad_before = (reach - first) / axis.stride},
          first};
}

}  // namespace

std::vector<Phase> split_phases(const Window& window, const Filter& filter,
                                const FilterSource& source) {
  std::vector<Phase> phases{{{}, filter, source}};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Index period = tap_period(window.axes[axis]);
    const Index taps = filter.shape.taps[axis];

    for (const Phase& whole : std::exchange(phases, {})) {
      for (Index first = 0; first < std::min(period, taps); ++first) {
        Phase& phase = phases.emplace_back(whole);
        phase.first_taps[axis] = first;
        phase.filter.shape.taps[axis] = ceil_div(taps - first, period);
        phase.source.first += first * source.tap_strides[axis];
        phase.source.tap_strides[axis] *= period;
      }
    }
  }
  return phases;
}

TransposedConvolution::TransposedConvolution(const ConvolutionShape& shape,
                                             std::span<const Phase> phases, Index output_stride,
                                             int threads)
    : columns_(shape.filter.groups * shape.filter.outputs), image_floats_(whole_lines(columns_)) {
  const auto& [depth, height, width] = shape.window.axes;
  const Extents whole{shape.batch, depth.input, height.input, width.input, columns_};
  Extents strides = Layout::dense(whole.slice(0, 4)).strides;
  for (Index& stride : strides) stride *= output_stride;
  strides.push_back(1);

  Index reached = 0;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    ConvolutionShape part{shape.batch, {}, phases[i].filter.shape};
    Layout place{whole, strides};
    Index offset = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto [own, first] =
          phase_axis(shape.window.axes[axis], phases[i].first_taps[axis], part.filter.taps[axis]);
      part.window.axes[axis] = own;
      place.shape[axis + 1] = own.output;
      place.strides[axis + 1] *= shape.window.axes[axis].stride;
      offset += first * strides[axis + 1];
    }
    if (place.size() == 0) continue;

    parts_.push_back(
        {i, Convolution(part, phases[i].filter.form, threads),
         Copy(place.shape, Layout::dense(place.shape).strides, place.strides, sizeof(float)),
         offset});
    image_floats_ = std::max(image_floats_, whole_lines(place.size()));
    part_scratch_ = std::max(part_scratch_, parts_.back().convolution.scratch_bytes());
    reached += place.size();
  }

  if (reached < checked_product(whole))
    fill_.emplace(whole, Extents{0, 0, 0, 0, 1}, strides, sizeof(float));
}

void TransposedConvolution::operator()(Rows<const float> input, std::span<const Phase> phases,
                                       float* output, const Epilogue& epilogue, void* scratch,
                                       Crew& crew) const {
  auto* const image = static_cast<float*>(scratch);

  if (fill_) {
    std::fill_n(image, columns_, 0.0F);
    active_kernels().map({epilogue.activation,
                          {epilogue.bias != nullptr ? epilogue.bias : image},
                          {image},
                          1,
                          columns_});
    (*fill_)(image, output, crew);
  }

  for (const Part& part : parts_) {
    part.convolution(
        {input, phases[part.phase].filter, {image, columns_}, epilogue, image + image_floats_},
        crew);
    part.scatter(image, output + part.offset, crew);
  }
}

}  // namespace redshank::compute
