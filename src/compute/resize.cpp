#include "compute/resize.h"

#include <algorithm>

#include "base/buffer.h"

namespace redshank::compute {
namespace {

using Axes = SmallVector<Resize::Axis>;

/// The axes that each pass changes, in the order that keeps the arrays between them smallest.
std::vector<AxisOrder> pair_axes(std::span<const Resize::Axis> axes) {
  std::vector<AxisOrder> pairs;
  for (std::size_t i = axes.size(); i-- > 0;) {
    if (axes[i].is_identity()) continue;
    if (pairs.empty() || pairs.back().size() == 2) pairs.emplace_back();
    pairs.back().push_back(i);
  }

  std::ranges::sort(pairs, {}, [&](const AxisOrder& pair) {
    double growth = 1;
    for (const std::size_t i : pair)
      growth *= static_cast<double>(axes[i].output) / static_cast<double>(axes[i].input);
    return growth;
  });
  return pairs;
}

/// The axes of an array of complex numbers, as those of their parts.
Axes with_parts(std::span<const Resize::Axis> axes) {
  Axes parts(axes);
  for (Resize::Axis& axis : parts) {
    axis.input_stride *= 2;
    axis.output_stride *= 2;
  }
  parts.push_back({{.input = 2, .output = 2}, 1, 1});
  return parts;
}

}  // namespace

Resize::Resize(const Sampling& sampling, ElementType type, std::span<const Axis> axes,
               WidestElement outside, int threads)
    : outside_(outside), threads_(threads) {
  if (kComplex.contains(type)) {
    plan_passes(sampling, part_of(type), with_parts(axes));
  } else {
    plan_passes(sampling, type, axes);
  }
  if (sampling.coordinates == Coordinates::CropAndResize) plan_margins(size_of(type), axes);
}

void Resize::plan_passes(const Sampling& sampling, ElementType type, std::span<const Axis> axes) {
  const ElementType between = ResizePass::working_type(sampling.filter, type);
  const std::vector<AxisOrder> pairs = pair_axes(axes);

  // The array that the next pass reads.
  Layout source;
  for (const Axis& axis : axes) {
    source.shape.push_back(axis.input);
    source.strides.push_back(axis.input_stride);
  }

  for (const AxisOrder& pair : pairs) {
    const bool is_last = &pair == &pairs.back();
    Extents shape = source.shape;
    for (const std::size_t i : pair) shape[i] = axes[i].output;
    if (!is_last) {
      const Index bytes = checked_multiply(checked_product(shape), size_of(between));
      between_bytes_ = std::max(between_bytes_, round_up(bytes, kCacheLine));
    }
    Layout target = Layout::dense(shape);

    Axes own;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const bool changes = i == pair[0] || i == pair.back();
      own.push_back({changes ? ResizeAxis(axes[i]) : ResizeAxis{shape[i], shape[i]},
                     source.strides[i], is_last ? axes[i].output_stride : target.strides[i]});
    }
    passes_.emplace_back(sampling, passes_.empty() ? type : between, is_last ? type : between, own);
    source = std::move(target);
  }
}

void Resize::plan_margins(Index element_size, std::span<const Axis> axes) {
  Layout output;
  for (const Axis& axis : axes) {
    output.shape.push_back(axis.output);
    output.strides.push_back(axis.output_stride);
  }

  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto add = [&](Index first, Index last) {
      if (first == last) return;
      Extents shape = output.shape;
      shape[i] = last - first;
      margins_.push_back({first * output.strides[i] * element_size,
                          Copy(shape, Extents(shape.size(), 0), output.strides, element_size)});
    };
    const auto [first, last] = outputs_within(axes[i]);
    add(0, first);
    add(last, axes[i].output);
  }
}

// Scratch holds the arrays between passes, and then each seat's tiles.
Index Resize::scratch_bytes() const {
  Index seat = 0;
  for (const ResizePass& pass : passes_) seat = std::max(seat, pass.seat_bytes());
  return checked_add(checked_multiply(between_bytes_, 2), checked_multiply(seat, threads_));
}

void Resize::operator()(const void* in, void* out, void* scratch, Crew& crew) const {
  auto* const between = static_cast<std::byte*>(scratch);
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    void* const to = i + 1 == passes_.size() ? out : between + i % 2 * between_bytes_;
    passes_[i](in, to, between + 2 * between_bytes_, crew);
    in = to;
  }
  for (const Margin& margin : margins_)
    margin.fill(&outside_, static_cast<std::byte*>(out) + margin.offset, crew);
}

}  // namespace redshank::compute
