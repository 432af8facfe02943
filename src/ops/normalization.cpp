// Operators that rescale elements by statistics, their own or stored ones.

#include "ops/normalization.h"

#include <algorithm>
#include <array>

#include "base/buffer.h"
#include "compute/normalize.h"
#include "ops/composite.h"
#include "ops/lines.h"
#include "ops/microsoft.h"
#include "ops/normalization_parts.h"
#include "ops/registry.h"
#include "ops/summed_normalization.h"
#include "ops/token_indices.h"

namespace redshank::ops {
namespace {

using compute::Rescale;

/// The type of every input. Narrow ones are refused first, so that the engine widens them.
ElementType uniform_type(const Setup& setup) {
  for (std::size_t i = 0; i < setup.input_count(); ++i) setup.check_types({i}, kFloats);
  return setup.common_type(0, setup.input_count());
}

/// Gives input 0 and output 0 one order, with contiguous rows: channels-last if the input is so
/// already, and otherwise row-major. Returns the output's layout.
const Layout& bind_image(Binding& binding) {
  const Layout& input = binding.input(0);
  const AxisOrder order = channels_last(input.rank());
  binding.allow_in_place(0);
  if (input.rank() < 2 || input.shape[1] == 1 || !input.row_stride(order)) {
    binding.dense_input(0);
    return binding.dense_output(0);
  }
  binding.output_rows(0, order);
  return binding.outputs[0].layout;
}

class LocalResponseNormalization final : public Operator {
 public:
  explicit LocalResponseNormalization(Setup& setup) : form_(read_local_response(setup.node())) {
    setup.output(0, setup.type(0, kFloats));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const InputLines input = input_lines(binding, {1});
    binding.dense_output(0, input.order);
    binding.allow_in_place(0);
    binding.scratch(form_.scratch_bytes(input.lines, binding.threads()));

    binding.describe("local response");
    return [this, lines = input.lines](const Call& call) {
      form_(lines, call.inputs[0], call.outputs[0], call.scratch, call.crew);
    };
  }

 private:
  compute::LocalResponse form_;
};

/// LayerNormalization, or without `centre`, RMSNormalization, whose statistics have no mean.
class LayerNormalization final : public Operator {
 public:
  LayerNormalization(Setup& setup, bool centre)
      : centre_(centre),
        type_(uniform_type(setup)),
        axis_(setup.attributes().get<Index>("axis", -1)),
        epsilon_(read_epsilon(setup.node())) {
    setup.output(0, type_);
    setup.output(1, ElementType::Float32);
    setup.output(2, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    const Shape& shape = in.shape(0);
    require_broadcast(in, 1);
    require_broadcast(in, 2);
    in.output(0, shape);

    Shape statistics(shape.slice(0, resolve_axis(axis_, shape.size())));
    statistics.resize(shape.size(), 1);
    in.output(1, statistics);
    in.output(2, statistics);
  }

  Step bind(Binding& binding) const override {
    const std::size_t axis = resolve_axis(axis_, binding.input(0).rank());
    const compute::NormalizeRows rows = bind_rows(binding, axis);
    binding.allow_in_place(0);
    binding.describe(centre_ ? "layer norm" : "RMS norm");
    if (!is_row(binding, 1, axis) || !is_row(binding, 2, axis))
      return bind_broadcasting(binding, rows);

    binding.dense_inputs({1, 2});
    return [rows](const Call& call) {
      write_statistics(rows, call);
      rows(call.inputs[0], call.inputs[1], call.input<void>(2), call.outputs[0], call.crew);
    };
  }

 private:
  static void write_statistics(const compute::NormalizeRows& rows, const Call& call) {
    rows.statistics(call.inputs[0], rows.centre ? call.output<float>(1) : nullptr,
                    call.output<float>(rows.centre ? 2 : 1), call.crew);
  }

  static void require_broadcast(const Inference& in, std::size_t i) {
    if (!in.has_input(i)) return;
    const auto fits = [](Dim dim, Dim target) { return !differ(dim, 1) || !differ(dim, target); };
    if (in.rank(i) > in.rank(0) ||
        !std::ranges::equal(in.shape(i), in.shape(0).slice(in.rank(0) - in.rank(i)), fits)) {
      fail(ErrorCode::InvalidArgument, "cannot broadcast {} to {}.", in.describe(i),
           in.describe(0));
    }
  }

  /// Whether parameter i, if it is there, has one element for each column.
  static bool is_row(const Binding& binding, std::size_t i, std::size_t axis) {
    if (!binding.has_input(i)) return true;
    const std::span<const Index> row = binding.input_shape(0).slice(axis);
    const Extents& shape = binding.input_shape(i);
    const std::size_t leading = shape.size() - std::min(shape.size(), row.size());
    return checked_product(shape.slice(0, leading)) == 1 &&
           checked_product(shape) == checked_product(row);
  }

  compute::NormalizeRows bind_rows(Binding& binding, std::size_t axis) const {
    const Layout& input = binding.input(0);
    AxisOrder order;
    for (const std::size_t outer : input.order()) {
      if (outer < axis) order.push_back(outer);
    }
    order.append(axes_from(axis, input.rank()));

    const Index columns = checked_product(input.shape.slice(axis));
    compute::NormalizeRows rows{
        type_,  checked_product(input.shape.slice(0, axis)), columns, columns, columns, epsilon_,
        centre_};
    if (axis + 1 == input.rank() && columns > 1) {
      rows.input_stride = binding.input_rows(0, order);
      rows.output_stride = binding.output_rows(0, order);
    } else {
      binding.dense_input(0, order);
      binding.dense_output(0, order);
    }
    for (const std::size_t i : {1, 2}) {
      if (binding.has_output(i)) binding.dense_output(i, order);
    }
    return rows;
  }

  /// Applies parameters of any other shape in a second pass.
  Step bind_broadcasting(Binding& binding, const compute::NormalizeRows& rows) const {
    const Layout& output = binding.outputs[0].layout;
    const Extents uniform(output.rank(), 0);
    const auto strides = [&](std::size_t i) {
      return binding.has_input(i) ? binding.input(i).broadcast_strides(output.shape) : uniform;
    };
    Rescale rescale(type_, output.shape,
                    {output.strides, output.strides, uniform, strides(1), strides(2)},
                    binding.threads());
    binding.scratch(rescale.scratch_bytes());

    return [rows, rescale = std::move(rescale)](const Call& call) {
      static constexpr std::uint64_t kZero = 0;  // in either type
      const void* const bias = call.input<void>(2);
      write_statistics(rows, call);
      rows(call.inputs[0], nullptr, nullptr, call.outputs[0], call.crew);
      rescale(call.outputs[0], &kZero, call.inputs[1], bias != nullptr ? bias : &kZero,
              call.outputs[0], call.scratch, call.crew);
    };
  }

  bool centre_;
  ElementType type_;
  Index axis_;
  float epsilon_;
};

class BatchNormalization final : public Operator {
 public:
  explicit BatchNormalization(Setup& setup)
      : type_(uniform_type(setup)),
        epsilon_(read_epsilon(setup.node())),
        per_channel_(setup.attributes().flag("spatial", true)) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 1, kAnyRank);
    const Shape& shape = in.shape(0);
    const Shape parameters =
        shape.size() == 1 ? Shape{1} : Shape(shape.slice(1, per_channel_ ? 2 : shape.size()));
    for (const std::size_t i : {kScale, kBias, kMean, kVariance}) in.require_shape(i, parameters);
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Layout& output = bind_image(binding);
    binding.dense_inputs({kScale, kBias, kMean, kVariance});

    Extents strides{0};
    strides.append(binding.input(kScale).strides);
    strides.resize(output.rank(), 0);
    Rescale rescale(type_, output.shape,
                    {output.strides, binding.input(0).strides, strides, strides, strides},
                    binding.threads());

    const Index count = binding.input(kScale).size();
    const Index factor_bytes = round_up(checked_multiply(count, size_of(type_)), kCacheLine);
    binding.scratch(factor_bytes + rescale.scratch_bytes());
    binding.describe("batch norm", 3.0 * output.size());

    return [this, count, factor_bytes, rescale = std::move(rescale)](const Call& call) {
      auto* const factors = static_cast<std::byte*>(call.scratch);
      compute::normalizing_factors(type_, count, call.inputs[kScale], call.inputs[kVariance],
                                   epsilon_, factors);
      rescale(call.inputs[0], call.inputs[kMean], factors, call.inputs[kBias], call.outputs[0],
              factors + factor_bytes, call.crew);
    };
  }

 private:
  static constexpr std::size_t kScale = 1;
  static constexpr std::size_t kBias = 2;
  static constexpr std::size_t kMean = 3;
  static constexpr std::size_t kVariance = 4;

  ElementType type_;
  float epsilon_;
  bool per_channel_;  // before opset 9, each pixel could have parameters of its own
};

/// GroupNormalization, or with a group for each channel, InstanceNormalization.
class GroupNormalization final : public Operator {
 public:
  GroupNormalization(Setup& setup, bool grouped)
      : type_(setup.common_type(0, 3, kFloats)),
        epsilon_(read_epsilon(setup.node())),
        shared_parameters_(grouped && setup.attributes().flag("shared_parameters")) {
    if (grouped) {
      groups_ = setup.attributes().get<Index>("num_groups");
      if (groups_ < 1)
        fail(ErrorCode::InvalidGraph, "has num_groups {}, but needs at least 1.", groups_);
    }
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    const Dim channels = in.shape(0)[1];
    if (groups_ > 0 && is_indivisible(channels, groups_)) {
      fail(ErrorCode::InvalidArgument, "cannot divide the channels of {} into {} groups.",
           in.describe(0), groups_);
    }
    for (const std::size_t i : {1, 2})
      in.require_shape(i, {shared_parameters_ ? groups_ : channels});
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const Layout& output = bind_image(binding);
    binding.dense_input(1);
    binding.dense_input(2);

    compute::NormalizeGroups normalize(
        {type_, groups_ > 0 ? groups_ : output.shape[1], epsilon_, shared_parameters_},
        merge_pixels(binding.input(0)), merge_pixels(output), binding.threads());
    binding.scratch(normalize.scratch_bytes());
    binding.describe("group norm");
    return [normalize = std::move(normalize)](const Call& call) {
      normalize(call.inputs[0], call.inputs[1], call.inputs[2], call.outputs[0], call.scratch,
                call.crew);
    };
  }

 private:
  /// An image whose pixels are evenly spaced, as (images, channels, pixels).
  static Layout merge_pixels(const Layout& image) {
    Layout merged{{image.shape[0], image.shape[1], 1}, {image.strides[0], image.strides[1], 1}};
    for (std::size_t axis = 2; axis < image.rank(); ++axis) {
      merged.shape[2] *= image.shape[axis];
      if (image.shape[axis] > 1) merged.strides[2] = image.strides[axis];
    }
    return merged;
  }

  ElementType type_;
  float epsilon_;
  bool shared_parameters_;
  Index groups_ = 0;  // 0: as many as there are channels
};

// The classes above take one type, and compute in it. Where a node mixes types, or asks for more
// precision than its data has, the functions below put casts around them.

ElementType read_stash_type(const Setup& setup) {
  return setup.type_attribute("stash_type", kAnyFloats, ElementType::Float32);
}

/// Whether the statistics must be more precise than the data's type would make them.
bool stashes_wider(const Setup& setup) {
  return read_stash_type(setup) == ElementType::Float64 && setup.type(0) != ElementType::Float64;
}

std::unique_ptr<Operator> make_batch_normalization(Setup& setup) {
  bool gives_statistics = false;
  for (std::size_t i = 1; i < setup.output_count(); ++i) gives_statistics |= setup.has_output(i);
  if (setup.attributes().flag("training_mode") || (gives_statistics && setup.opset() < 14))
    return make_batch_training(setup);
  if (gives_statistics)
    fail(ErrorCode::InvalidGraph, "gives running statistics only in training_mode.");

  // Narrow types are refused, and so widened, which keeps a region of them in float32.
  bool mixed = false;
  for (std::size_t i = 0; i < 5; ++i) mixed |= setup.type(i, kFloats) != setup.type(0);
  if (mixed) return make_promoted(setup, ElementType::Float32, std::array{setup.type(0)});
  return make<BatchNormalization>(setup);
}

std::unique_ptr<Operator> make_group_normalization(Setup& setup) {
  if (!stashes_wider(setup)) return make<GroupNormalization, true>(setup);
  return make_promoted(setup, ElementType::Float64, std::array{setup.common_type(0, 3)});
}

std::unique_ptr<Operator> make_layer_normalization(Setup& setup) {
  const ElementType stash = read_stash_type(setup);
  const bool gives_statistics = setup.has_output(1) || setup.has_output(2);
  if (!stashes_wider(setup) && (stash == ElementType::Float32 || !gives_statistics))
    return make<LayerNormalization, true>(setup);

  if (gives_statistics && stash == ElementType::Float64)
    fail(ErrorCode::InvalidGraph, "cannot give its statistics as float64.");
  return make_promoted(setup, stash, std::array{setup.common_type(0, 3), stash, stash});
}

std::unique_ptr<Operator> make_rms_normalization(Setup& setup) {
  if (!stashes_wider(setup) && setup.type(0) == setup.type(1))
    return make<LayerNormalization, false>(setup);
  return make_promoted(setup, read_stash_type(setup),
                       std::array{setup.type(1), ElementType::Float32});
}

/// Before opset 21, the channels of a group shared one scale and one bias.
void state_sharing(Graph& /*graph*/, Node& node) {
  if (node.opset < 21) node.attributes.set("shared_parameters", Index{1});
}

constexpr std::string_view kStash =
    "`stash_type` can raise the precision of the statistics, but they are never computed in less "
    "than float32 or the input's own type.";

constexpr Definition kOperators[] = {
    {.name = "BatchNormalization",
     .make = make_batch_normalization,
     .inputs = 5,
     .outputs = {1, 5}},
    {.name = "GroupNormalization",
     .make = make_group_normalization,
     .inputs = 3,
     .upgrade = state_sharing,
     .note = kStash},
    {.name = "InstanceNormalization", .make = make<GroupNormalization, false>, .inputs = 3},
    {.name = "LRN", .make = make<LocalResponseNormalization>},
    {.name = "LayerNormalization",
     .make = make_layer_normalization,
     .inputs = {2, 3},
     .outputs = {1, 3},
     .widening = Widening::FirstOutput,
     .note = kStash},
    {.name = "LpNormalization", .make = make_lp_normalization},
    {.name = "MeanVarianceNormalization", .make = make_mean_variance_normalization},
    {.name = "RMSNormalization", .make = make_rms_normalization, .inputs = 2, .note = kStash},
    {.name = "SimplifiedLayerNormalization",
     .make = make_rms_normalization,
     .inputs = 2,
     .outputs = {1, 2},
     .widening = Widening::FirstOutput,
     .note = "ONNX Runtime's name for RMSNormalization, with `inv_std_var` as a second output."},

    {.name = "EmbedLayerNormalization",
     .make = make_embed_layer_normalization,
     .inputs = {1, 9},
     .outputs = {1, 3},
     .domain = kMicrosoftDomain},
    {.name = "SkipLayerNormalization",
     .make = make_skip_layer_normalization,
     .inputs = {3, 5},
     .outputs = {1, 4},
     .domain = kMicrosoftDomain,
     .widening = Widening::Never},
    {.name = "SkipSimplifiedLayerNormalization",
     .make = make_skip_simplified_layer_normalization,
     .inputs = {3, 4},
     .outputs = {1, 4},
     .domain = kMicrosoftDomain,
     .widening = Widening::Never},
    {.name = "TokenIndices",
     .make = make_token_indices,
     .inputs = {1, 4},
     .outputs = 4,
     .domain = kInternalDomain},
};

}  // namespace

compute::LocalResponse read_local_response(const Node& node) {
  const auto size = node.attributes.get<Index>("size");
  if (size < 1) fail(ErrorCode::InvalidGraph, "has size {}, but needs at least 1.", size);
  return {.type = node.inputs[0]->type,
          .size = size,
          .alpha = node.attributes.get<float>("alpha", 1e-4F),
          .beta = node.attributes.get<float>("beta", 0.75F),
          .bias = node.attributes.get<float>("bias", 1)};
}

std::span<const Definition> normalization_operators() { return kOperators; }

}  // namespace redshank::ops
