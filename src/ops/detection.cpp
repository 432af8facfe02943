// What object detectors do with boxes: NonMaxSuppression, RoiAlign and MaxRoiPool.

#include <array>
#include <utility>

#include "compute/blend.h"
#include "compute/region_pool.h"
#include "compute/suppression.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

class NonMaxSuppression final : public DataDependentOperator {
 public:
  explicit NonMaxSuppression(Setup& setup) : centred_(setup.attributes().flag("center_point_box")) {
    for (std::size_t i = 0; i < setup.input_count(); ++i) {
      if (setup.has_input(i))
        setup.type(i, i == kMostKept ? ElementType::Int64 : ElementType::Float32);
    }
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 3);
    const Shape& boxes = in.shape(0);
    in.require_shape(0, {boxes[0], boxes[1], 4});
    in.require_shape(1, {boxes[0], Dim::unknown(), boxes[1]});
    for (const std::size_t i : {kMostKept, kOverlapThreshold, kScoreThreshold}) {
      if (in.has_input(i) && differ(product(in.shape(i)), 0) && differ(product(in.shape(i)), 1))
        fail(ErrorCode::InvalidArgument, "needs {} to be a single number.", in.describe(i));
    }
    in.output(0, {Dim::unknown(), 3});
  }

  void compute(const Invocation& call) const override {
    const Tensor boxes = call.tensor(0);
    const Tensor scores = call.tensor(1);
    const compute::Suppression task{
        .boxes = static_cast<const float*>(boxes.data()),
        .scores = static_cast<const float*>(scores.data()),
        .batch = scores.shape()[0],
        .classes = scores.shape()[1],
        .count = scores.shape()[2],
        .centred = centred_,
        .most_kept = number<Index>(call, kMostKept).value_or(0),
        .overlap_threshold = number<float>(call, kOverlapThreshold).value_or(0),
        .score_threshold = number<float>(call, kScoreThreshold)};
    if (!(task.overlap_threshold >= 0) || task.overlap_threshold > 1) {
      fail(ErrorCode::InvalidArgument, "has the iou_threshold {}, which must be from 0 to 1.",
           task.overlap_threshold);
    }
    if (!std::in_range<std::uint32_t>(task.count))
      fail(ErrorCode::NotImplemented, "is not implemented for {} boxes.", task.count);

    const auto kept = compute::suppress(task, call.crew);
    Index total = 0;
    for (const auto& list : kept) total += std::ssize(list);

    Tensor output = Tensor::allocate(ElementType::Int64, Extents{total, 3});
    auto* out = static_cast<Index*>(output.data());
    for (Index i = 0; i < std::ssize(kept); ++i) {
      for (const Index box : kept[i])
        out = std::ranges::copy(std::array{i / task.classes, i % task.classes, box}, out).out;
    }
    call.output(0, std::move(output));
  }

 private:
  static constexpr std::size_t kMostKept = 2;
  static constexpr std::size_t kOverlapThreshold = 3;
  static constexpr std::size_t kScoreThreshold = 4;

  /// An empty input counts as left out.
  template <typename T>
  static std::optional<T> number(const Invocation& call, std::size_t i) {
    const Tensor tensor = call.tensor(i);
    if (!tensor || tensor.size() == 0) return std::nullopt;
    return tensor.elements<T>()[0];
  }

  bool centred_;
};

/// What RoiAlign and MaxRoiPool share. Input 0 is the images, and input 1 the boxes.
class RegionOperator : public Operator {
 protected:
  RegionOperator(Setup& setup, Integers bins)
      : type_(setup.common_type(0, 2, kFloats)),
        bins_(std::move(bins)),
        scale_(setup.attributes().get<float>("spatial_scale", 1)) {
    if (bins_.size() != 2 || bins_[0] < 1 || bins_[1] < 1) {
      fail(ErrorCode::InvalidGraph, "needs a positive height and width to pool to, not {}.",
           to_string(to_shape(bins_)));
    }
    setup.output(0, type_);
  }

  void infer_regions(Inference& in, Index box_size) const {
    in.require_rank(0, 4);
    in.require_shape(1, {Dim::unknown(), box_size});
    in.output(0, {in.shape(1)[0], in.shape(0)[1], bins_[0], bins_[1]});
  }

  compute::RegionPool bind_regions(Binding& binding, bool as_channels_last) const {
    const Index stride = as_channels_last ? binding.input_rows(0, channels_last(4)) : 0;
    if (!as_channels_last) binding.dense_input(0);
    binding.dense_input(1);
    binding.dense_output(0);

    const Extents& images = binding.input_shape(0);
    return {.batch = images[0],
            .channels = images[1],
            .height = images[2],
            .width = images[3],
            .pixel_stride = stride,
            .channels_last = as_channels_last,
            .regions = binding.input_shape(1)[0],
            .rows = bins_[0],
            .columns = bins_[1],
            .scale = scale_};
  }

  ElementType type_;

 private:
  Integers bins_;
  float scale_;
};

class RoiAlign final : public RegionOperator {
 public:
  explicit RoiAlign(Setup& setup)
      : RegionOperator(setup, {setup.attributes().get<Index>("output_height", 1),
                               setup.attributes().get<Index>("output_width", 1)}),
        alignment_{.samples = setup.attributes().get<Index>("sampling_ratio", 0),
                   .half_pixel = setup.choice("coordinate_transformation_mode",
                                              {"half_pixel", "output_half_pixel"}) == 0,
                   .maximum = setup.choice("mode", {"avg", "max"}) == 1} {
    setup.type(2, ElementType::Int64);
    if (alignment_.samples < 0 || alignment_.samples > compute::Alignment::kMostSamples) {
      fail(ErrorCode::InvalidGraph, "has the sampling_ratio {}, which must be from 0 to {}.",
           alignment_.samples, compute::Alignment::kMostSamples);
    }
  }

  void infer(Inference& in) const override {
    infer_regions(in, 4);
    in.require_shape(2, {in.shape(1)[0]});
  }

  Step bind(Binding& binding) const override {
    const Layout& images = binding.input(0);
    const Index pixels = checked_product(images.shape.slice(2));
    if (pixels == 0 || pixels > compute::kMostPositions)
      fail(ErrorCode::InvalidArgument, "cannot sample an image of {} pixels.", pixels);

    // Transposing the images pays once the bins' taps would read them about once over.
    const bool many_bins = checked_product(binding.output_shape(0)) > images.size() / 8;
    const compute::RegionPool pool = bind_regions(
        binding, alignment_.maximum || (images.shape[1] >= 8 && (many_bins || !images.is_dense())));
    binding.dense_input(2);

    return visit_type<kFloats>(type_, [&]<typename T>(std::type_identity<T>) -> Step {
      return [this, pool](const Call& call) {
        compute::align_regions(pool, alignment_, call.input<T>(0), call.input<T>(1),
                               call.input<Index>(2), call.output<T>(0), call.crew);
      };
    });
  }

 private:
  compute::Alignment alignment_;
};

/// Before opset 16, coordinates were not shifted by half a pixel.
void upgrade_roi_align(Graph& /*graph*/, Node& node) {
  if (node.opset < 16 && !node.attributes.has("coordinate_transformation_mode"))
    node.attributes.set("coordinate_transformation_mode", std::string("output_half_pixel"));
}

class MaxRoiPool final : public RegionOperator {
 public:
  explicit MaxRoiPool(Setup& setup)
      : RegionOperator(setup, setup.attributes().get<Integers>("pooled_shape")) {}

  void infer(Inference& in) const override { infer_regions(in, 5); }

  Step bind(Binding& binding) const override {
    const compute::RegionPool pool = bind_regions(binding, true);
    return visit_type<kFloats>(type_, [&]<typename T>(std::type_identity<T>) -> Step {
      return [pool](const Call& call) {
        compute::max_pool_regions(pool, call.input<T>(0), call.input<T>(1), call.output<T>(0),
                                  call.crew);
      };
    });
  }
};

constexpr Definition kOperators[] = {
    {.name = "MaxRoiPool", .make = make<MaxRoiPool>, .inputs = 2},
    {.name = "NonMaxSuppression",
     .make = make<NonMaxSuppression>,
     .inputs = {2, 5},
     .note = "Of boxes with equal scores, the first comes first. A box whose score is NaN is never "
             "selected."},
    {.name = "RoiAlign",
     .make = make<RoiAlign>,
     .inputs = 3,
     .upgrade = upgrade_roi_align,
     .note = "The `max` mode takes the greatest weighted corner of any sample, as ONNX's tests "
             "require. A box that is not finite is an error, and so is one that needs more than "
             "65,536 samples along a bin."},
};

}  // namespace

std::span<const Definition> detection_operators() { return kOperators; }

}  // namespace redshank::ops
