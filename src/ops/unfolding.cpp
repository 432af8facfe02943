#include "ops/unfolding.h"

#include <array>
#include <functional>

#include "compute/unfold.h"
#include "compute/unfolded_convolution.h"
#include "ops/window.h"

namespace redshank::ops {
namespace {

class DeformConv final : public Operator {
 public:
  explicit DeformConv(Setup& setup)
      : attributes_(setup.attributes()),
        type_(setup.common_type(0, kScales + 1, kFloats)),
        groups_(setup.attributes().get<Index>("group", 1)),
        offset_groups_(setup.attributes().get<Index>("offset_group", 1)) {
    if (const Index fewest = std::min(groups_, offset_groups_); fewest < 1)
      fail(ErrorCode::InvalidGraph, "has {} groups, but needs at least one.", fewest);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(kImage, 3, kAnyRank);
    in.require_rank(kWeights, in.rank(kImage));
    const Shape& image = in.shape(kImage);
    const Shape& weights = in.shape(kWeights);
    if (differ(image[1], weights[1] * groups_) || is_indivisible(weights[0], groups_) ||
        is_indivisible(image[1], offset_groups_)) {
      fail(ErrorCode::InvalidArgument,
           "cannot apply the weights {} to {} in {} group(s), with {} of offsets.",
           in.describe(kWeights), in.describe(kImage), groups_, offset_groups_);
    }

    const Shape places = attributes_.output_shape(image.slice(2), weights.slice(2));
    const auto with_channels = [&](Dim channels) {
      Shape shape{image[0], channels};
      shape.append(places);
      return shape;
    };
    const Dim moved_taps = product(weights.slice(2)) * offset_groups_;
    in.require_shape(kOffsets, with_channels(moved_taps * std::ssize(places)));
    in.require_shape(kBias, {weights[0]});
    in.require_shape(kScales, with_channels(moved_taps));
    in.output(0, with_channels(weights[0]));
  }

  Step bind(Binding& binding) const override {
    const Layout& image = binding.dense_input(kImage, channels_last(binding.input(kImage).rank()));
    const Layout& weights = binding.dense_input(kWeights);

    // The bytes from one member of the batch to the next.
    std::array<Index, kScales + 1> steps{};
    for (const std::size_t i : {kImage, kOffsets, kBias, kScales}) {
      if (!binding.has_input(i)) continue;
      steps[i] = (i == kImage ? image : binding.dense_input(i)).size() / image.shape[0] *
                 static_cast<Index>(size_of(type_));
    }

    const compute::UnfoldedConvolution::Shape shape(type_, groups_, weights, false,
                                                    binding.dense_output(0).shape);
    const compute::UnfoldedConvolution convolution(shape, binding.threads());
    binding.scratch(convolution.scratch_bytes());
    binding.describe("unfolded", shape.flops());

    return [=, this, channels = image.shape[1],
            window =
                attributes_.axes(image.shape.slice(2), weights.shape.slice(2))](const Call& call) {
      const auto unfold = [&](Index member, Index group, compute::Span pixels, void* matrix) {
        const auto of_member = [&](Input i) {
          return call.input<std::byte>(i) + member * steps[i];
        };
        compute::unfold(type_, window,
                        {of_member(kImage), channels, channels / offset_groups_,
                         of_member(kOffsets), of_member(kScales)},
                        compute::split(channels, 1, groups_, group), pixels, matrix);
      };
      convolution(std::cref(unfold), call.input<void>(kWeights), call.input<void>(kBias),
                  call.output<void>(0), call.scratch, call.crew);
    };
  }

 private:
  enum Input : std::size_t { kImage, kWeights, kOffsets, kBias, kScales };

  WindowAttributes attributes_;
  ElementType type_;
  Index groups_;
  Index offset_groups_;
};

class Col2Im final : public Operator {
 public:
  explicit Col2Im(Setup& setup)
      : attributes_(setup.attributes()), type_(setup.type(0, compute::kFoldedTypes)) {
    setup.shape_input(kImageShape);
    setup.shape_input(kBlockShape);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 3);
    in.require_rank(kImageShape, 1);
    in.require_shape(kBlockShape, in.shape(kImageShape));
    const std::optional<Shape> image = in.elements(kImageShape);
    const std::optional<Shape> block = in.elements(kBlockShape);
    if (!image || !block) return;
    if (image->empty()) fail(ErrorCode::InvalidArgument, "needs an image with at least one axis.");

    const Shape& columns = in.shape(0);
    const Dim places = product(attributes_.output_shape(*image, *block));
    const Dim channels = floor_div(columns[1], product(*block));
    if (differ(channels * product(*block), columns[1]) || differ(places, columns[2])) {
      fail(ErrorCode::InvalidArgument, "cannot fold {} as blocks of {} into an image of {}.",
           in.describe(0), to_string(*block), to_string(*image));
    }

    Shape shape{columns[0], channels};
    shape.append(*image);
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    constexpr Index kBytesPerTask = 65536;
    const Layout& output = binding.dense_output(0);
    const Index planes = output.shape[0] * output.shape[1];
    const auto size = static_cast<Index>(size_of(type_));
    const Index matrix_bytes = binding.dense_input(0).size() / planes * size;
    const Index plane_bytes = checked_multiply(output.size() / planes, size);

    return [=, type = type_,
            window = attributes_.axes(output.shape.slice(2), binding.integers(kBlockShape))](
               const Call& call) {
      call.crew.for_ranges(
          planes, kBytesPerTask / (matrix_bytes + plane_bytes), [&](Index first, Index last, int) {
            for (Index i = first; i < last; ++i) {
              compute::fold(type, window, call.input<std::byte>(0) + i * matrix_bytes,
                            call.output<std::byte>(0) + i * plane_bytes);
            }
          });
    };
  }

 private:
  enum Input : std::size_t { kImageShape = 1, kBlockShape };

  WindowAttributes attributes_;
  ElementType type_;
};

}  // namespace

std::unique_ptr<Operator> make_deform_conv(Setup& setup) { return make<DeformConv>(setup); }
std::unique_ptr<Operator> make_col2im(Setup& setup) { return make<Col2Im>(setup); }

}  // namespace redshank::ops
