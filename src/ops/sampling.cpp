// Reading an image at chosen places: GridSample, the AffineGrid that feeds it, and CenterCropPad.

#include <numeric>

#include "compute/blend.h"
#include "compute/copy.h"
#include "compute/grid_sample.h"
#include "compute/lines.h"
#include "ops/composite.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using Filter = compute::SamplingFilter;

compute::GridSampling read_grid_sampling(const Setup& setup) {
  constexpr Filter kFilters[] = {Filter::Linear, Filter::Nearest, Filter::Cubic};
  return {.filter = kFilters[setup.choice("mode", {"linear", "nearest", "cubic"})],
          .surround = static_cast<compute::Surround>(
              setup.choice("padding_mode", {"zeros", "border", "reflection"})),
          .align_corners = setup.attributes().flag("align_corners")};
}

class GridSample final : public Operator {
 public:
  explicit GridSample(Setup& setup)
      : sampling_(read_grid_sampling(setup)),
        type_(setup.type(0)),
        grid_type_(setup.type(1, kFloats)) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 3, kAnyRank);
    in.require_rank(1, in.rank(0));
    const Shape& image = in.shape(0);

    Shape grid = in.shape(1);
    grid[0] = image[0];
    grid.back() = std::ssize(image) - 2;
    in.require_shape(1, grid);

    Shape shape{image[0], image[1]};
    shape.append(grid.slice(1, grid.size() - 1));
    if (product(image.slice(2)) == 0 && differ(product(shape), 0))
      fail(ErrorCode::InvalidArgument, "cannot sample the empty {}.", in.describe(0));
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Extents& image = binding.input_shape(0);
    compute::GridSample::Operands operands{
        .type = type_,
        .grid_type = grid_type_,
        .batch = image[0],
        .channels = image[1],
        .input = Extents(image.slice(2)),
        .places = checked_product(binding.output_shape(0).slice(2))};

    binding.dense_input(1);
    const AxisOrder order = channels_last(image.size());
    if (kComplex.contains(type_) || suits_channels_last(binding.input(0), operands.places)) {
      operands.input_stride = binding.input_rows(0, order);
      operands.output_stride = std::max(binding.output_rows(0, order), operands.channels);
    } else {
      binding.dense_input(0);
      binding.dense_output(0);
    }

    compute::GridSample sample(sampling_, std::move(operands), binding.threads());
    binding.scratch(sample.scratch_bytes());
    return [sample = std::move(sample)](const Call& call) {
      sample(call.inputs[0], call.inputs[1], call.outputs[0], call.scratch, call.crew);
    };
  }

 private:
  /// A tap costs several times less if its channels lie together. That pays for transposing an
  /// image only if most of it is read more than once.
  [[nodiscard]] bool suits_channels_last(const Layout& image, Index places) const {
    if (image.shape[1] < 8) return false;
    if (!image.is_dense()) return true;
    return sampling_.filter != Filter::Nearest && places >= checked_product(image.shape.slice(2));
  }

  compute::GridSampling sampling_;
  ElementType type_;
  ElementType grid_type_;
};

/// Interpolation of an image and a grid that are not of one precision.
class MixedGridSample final : public CompositeOperator {
 public:
  explicit MixedGridSample(Setup& setup)
      : type_(setup.type(0, {kNumbers, kComplex, ElementType::Bool})) {
    setup.output(0, type_);
  }

  void expand(Expansion& parts) const override {
    const ElementType working = kComplex.contains(type_) ? type_ : ElementType::Float64;
    Edge* const samples = parts.add("GridSample",
                                    {parts.cast(parts.input(0), working),
                                     parts.cast(parts.input(1), compute::part_of(working))},
                                    parts.node().attributes);
    parts.output(0, parts.cast(samples, type_));
  }

 private:
  ElementType type_;
};

std::unique_ptr<Operator> make_grid_sample(Setup& setup) {
  const bool direct = setup.type(1, kFloats) == compute::part_of(setup.type(0)) ||
                      read_grid_sampling(setup).filter == Filter::Nearest;
  return direct ? make<GridSample>(setup) : make<MixedGridSample>(setup);
}

/// Opset 16 named its modes for two axes.
void upgrade_grid_sample(Graph& /*graph*/, Node& node) {
  const auto mode = node.attributes.get<std::string>("mode", "");
  if (mode == "bilinear" || mode == "bicubic") node.attributes.set("mode", mode.substr(2));
}

class AffineGrid final : public Operator {
 public:
  explicit AffineGrid(Setup& setup)
      : type_(setup.type(0, kFloats)), align_corners_(setup.attributes().flag("align_corners")) {
    setup.shape_input(1);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 3);
    in.require_rank(1, 1);
    const std::optional<Shape> size = in.elements(1);
    if (!size) return;
    if (size->size() != 4 && size->size() != 5)
      fail(ErrorCode::InvalidArgument, "needs {} to hold 4 or 5 sizes.", in.describe(1));

    const Index axes = std::ssize(*size) - 2;
    in.require_shape(0, {(*size)[0], axes, axes + 1});
    Shape shape{in.shape(0)[0]};
    shape.append(size->slice(2));
    shape.push_back(axes);
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    binding.dense_input(0);
    const Extents shape = binding.dense_output(0).shape;
    return [this, shape](const Call& call) {
      if (type_ == ElementType::Float32) {
        write_grid<float>(shape, call);
      } else {
        write_grid<double>(shape, call);
      }
    };
  }

 private:
  /// The distance between the centres of `size` pixels that span -1 to 1.
  [[nodiscard]] double spacing(Index size) const {
    return 2 / static_cast<double>(align_corners_ ? std::max<Index>(size - 1, 1) : size);
  }

  [[nodiscard]] double centre(Index i, Index size) const {
    return (static_cast<double>(i) + (align_corners_ ? 0 : 0.5)) * spacing(size) - 1;
  }

  template <typename T>
  void write_row(const Extents& shape, Index row, const T* theta, T* out) const {
    const Index axes = shape.back();
    const Index width = shape[axes];
    out += row * width * axes;

    // The row's first place, innermost axis first, and then a one.
    SmallVector<double> place{centre(0, width)};
    for (Index axis = axes - 1; axis > 0; row /= shape[axis--])
      place.push_back(centre(row % shape[axis], shape[axis]));
    place.push_back(1);

    for (Index axis = 0; axis < axes; ++axis) {
      const T* const factors = theta + (row * axes + axis) * (axes + 1);
      const double first = std::inner_product(place.begin(), place.end(), factors, 0.0);
      const double step = factors[0] * spacing(width);
      for (Index x = 0; x < width; ++x)
        out[x * axes + axis] = static_cast<T>(first + step * static_cast<double>(x));
    }
  }

  template <typename T>
  void write_grid(const Extents& shape, const Call& call) const {
    const Index row_size = shape[shape.size() - 2] * shape.back();
    const auto write_rows = [&](Index first, Index last, int) {
      for (Index row = first; row < last; ++row)
        write_row(shape, row, call.input<T>(0), call.output<T>(0));
    };
    call.crew.for_ranges(checked_product(shape) / row_size, compute::grain_of(row_size),
                         write_rows);
  }

  ElementType type_;
  bool align_corners_;
};

class CenterCropPad final : public Operator {
 public:
  explicit CenterCropPad(Setup& setup)
      : type_(setup.type(0)), axes_(setup.attributes().get<Integers>("axes", {})) {
    setup.shape_input(1);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    const AxisOrder axes = axes_.empty() ? row_major(in.rank(0)) : resolve_axes(axes_, in.rank(0));
    in.require_shape(1, {std::ssize(axes)});

    const std::optional<Shape> sizes = in.elements(1);
    Shape shape = in.shape(0);
    for (std::size_t i = 0; i < axes.size(); ++i)
      shape[axes[i]] = sizes ? (*sizes)[i] : Dim::unknown();
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Layout& input = binding.input(0);
    const Extents& shape = binding.output_shape(0);

    Extents kept;
    Index from = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      kept.push_back(std::min(input.shape[axis], shape[axis]));
      from += (input.shape[axis] - kept[axis]) / 2 * input.strides[axis];
    }
    if (kept == shape) {
      binding.view(0, input.strides, from);
      return {};
    }

    const Extents& strides = binding.strided_output(0, input.order()).strides;
    Index to = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      to += (shape[axis] - kept[axis]) / 2 * strides[axis];

    const auto size = static_cast<Index>(size_of(type_));
    const compute::Copy clear(shape, Extents(shape.size(), 0), strides, size);
    std::optional<compute::Copy> copy;
    if (input.size() > 0) copy.emplace(kept, input.strides, strides, size);
    return [=](const Call& call) {
      const WidestElement zero{};
      clear(&zero, call.outputs[0], call.crew);
      if (!copy) return;
      (*copy)(call.input<std::byte>(0) + from * size, call.output<std::byte>(0) + to * size,
              call.crew);
    };
  }

 private:
  ElementType type_;
  Integers axes_;
};

constexpr Definition kOperators[] = {
    {.name = "AffineGrid", .make = make<AffineGrid>, .inputs = 2},
    {.name = "CenterCropPad", .make = make<CenterCropPad>, .inputs = 2},
    {.name = "GridSample",
     .make = make_grid_sample,
     .inputs = 2,
     .upgrade = upgrade_grid_sample,
     .note =
         "A NaN coordinate gives NaN, or for `nearest` counts as far outside. Strings take only "
         "`nearest`. An image may have up to 2³¹ - 1 pixels, and 16 axes for `linear` or 8 for "
         "`cubic`."},
};

}  // namespace

std::span<const Definition> sampling_operators() { return kOperators; }

}  // namespace redshank::ops
