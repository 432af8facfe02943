#include "ops/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "compute/copy.h"
#include "ops/heads.h"
#include "ops/masking.h"
#include "ops/matmul.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using compute::Attention;
using Memory = Attention::Memory<Layout>;

/// Lays operands over the leading axes of the output, whose heads share keys in groups.
struct Stack {
  const Layout& output;
  Index group;

  /// A single key stands for every position.
  [[nodiscard]] Memory memory(Layout keys, const Layout& values, bool transpose) const {
    if (transpose) keys = keys.permuted({0, 1, 3, 2});
    const std::span<const Index> stack = output.shape.slice(0, output.rank() - 2);
    Memory result{split_heads(stacked(keys, stack), true),
                  split_heads(stacked(values, stack), true)};
    result.keys.shape.back() = values.shape[values.rank() - 2];
    return result;
  }

  /// A matrix with a row for each query.
  [[nodiscard]] Layout by_query(const Layout& layout) const {
    Extents shape = output.shape;
    shape.back() = layout.shape.back();
    return split_heads({shape, layout.broadcast_strides(shape)}, false);
  }

  Layout mask(Binding& binding, std::size_t i, Index positions) const {
    if (!binding.has_input(i)) return {};
    Extents shape = binding.input_shape(i).empty() ? Extents{1} : binding.input_shape(i);
    shape.back() = positions;
    binding.broadcast_input(i, shape);
    return by_query(contiguous_rows(binding, i));
  }

  /// Splits the axis of heads into groups and their members, who may all share one matrix.
  [[nodiscard]] Layout split_heads(Layout layout, bool shared) const {
    if (group == 1) return layout;
    const std::size_t axis = layout.rank() - 3;
    const Index stride = layout.strides[axis];
    layout.shape[axis] /= group;
    layout.strides[axis] = shared ? stride : stride * group;
    layout.shape.insert_at(axis + 1, group);
    layout.strides.insert_at(axis + 1, shared ? 0 : stride);
    return layout;
  }
};

/// MatMul(Softmax(Where(keep, MatMul(queries, keys) * scale, fill) + bias), values), with every
/// broadcast that those allow. The first three inputs have rank 2 or more. With `group` above 1,
/// each head (the third axis from the end) of the keys and of the values stands for that many in a
/// row.
///
/// With a cache, the keys and values are the past ones followed by the new ones, all four of the
/// shape (batch, heads, positions, width). So the keys are not yet transposed. Outputs 1 and 2 are
/// those joined.
///
/// If it is `standard`, it has the attributes of Attention, and that operator's rules: the keys are
/// never transposed, the heads are grouped as their numbers imply, and only a mask broadcasts. Past
/// keys without past values then just say where the queries stand.
class Attend final : public Operator {
 public:
  explicit Attend(Setup& setup)
      : standard_(setup.attributes().flag("standard")),
        cached_(setup.has_input(kPastValues)),
        masking_(setup.attributes()),
        options_{
            .fill = setup.attributes().get<float>("fill", -std::numeric_limits<float>::infinity()),
            .zero_if_undefined = setup.attributes().flag("zero_if_undefined"),
            .softcap = setup.attributes().get<float>("softcap", 0),
            .is_banded = standard_},
        group_(setup.attributes().get<Index>("group", 1)) {
    if (const auto* scale = setup.attributes().find<float>("scale")) scale_ = *scale;
    if (setup.has_input(kPastKeys) && !cached_) setup.ignore_elements(kPastKeys);
    for (std::size_t i = 0; i < setup.output_count(); ++i) setup.output(i, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    in.output(0, standard_ ? standard_shape(in) : broadcast_shape(in));
  }

  Step bind(Binding& binding) const override {
    const bool joins_first = cached_ && !can_join_while_reading(binding);
    return bind_with(
        binding, joins_first, [&](Attention::Layouts layouts, Attention::Options options) {
          Attention attention(std::move(layouts), options, binding.threads());
          binding.scratch(attention.scratch_bytes());
          binding.describe(cached_ && !joins_first ? "tiled, writing its cache" : "tiled",
                           attention.flops());
          return [attention = std::move(attention)](const Attention::Operands& operands,
                                                    const Call& call) {
            attention(operands, call.scratch, call.crew);
          };
        });
  }

  /// make(layouts, options) gives the function that the step calls with the operands.
  template <typename Make>
  Step bind_with(Binding& binding, bool joins_first, const Make& make) const {
    joins_first &= cached_;
    const std::size_t rank = binding.output_shape(0).size();

    // Models go on to join each query's heads. Laying them side by side makes that a view.
    AxisOrder order = row_major(rank);
    if (rank >= 4) std::swap(order[rank - 3], order[rank - 2]);
    const Layout& output = binding.dense_output(0, order);

    // With nothing to compute, there may still be a cache to extend.
    if (output.size() == 0) {
      binding.dense_outputs({kKeys, kValues});
      return [joins = plan_joins(binding)](const Call& call) { run_joins(joins, call); };
    }

    const Stack stack{output, standard_ ? output.shape[1] / binding.input_shape(kKeys)[1] : group_};
    const auto memory = [&](std::size_t keys, std::size_t values) {
      return stack.memory(binding.input(keys), binding.input(values), cached_ || standard_);
    };

    Attention::Layouts layouts;
    if (cached_) {
      const Memory present =
          stack.memory(binding.dense_output(kKeys), binding.dense_output(kValues), true);
      if (joins_first) {
        layouts.parts[0] = present;
      } else {
        layouts.parts = {memory(kPastKeys, kPastValues), memory(kKeys, kValues)};
        layouts.present = present;
      }
    } else {
      layouts.parts[0] = memory(kKeys, kValues);
    }

    const Extents& values = cached_ ? binding.output_shape(kValues) : binding.input_shape(kValues);
    const Index positions = values[values.size() - 2];
    const Attention::Options options = bind_options(binding, positions);
    layouts.queries = stack.by_query(contiguous_rows(binding, kQueries));
    layouts.output = stack.split_heads(output, false);
    layouts.bias = stack.mask(binding, kBias, options.band.end);
    layouts.keep = stack.mask(binding, kKeep, options.band.end);
    if (binding.has_input(kLengths)) binding.dense_input(kLengths);

    return [=, this, attend = make(std::move(layouts), options), batch = output.shape[0],
            joins = joins_first ? plan_joins(binding) : std::vector<Join>{}](const Call& call) {
      check_key_lengths(call.input<Index>(kLengths), batch, positions);
      run_joins(joins, call);
      attend(operands(call, joins_first), call);
    };
  }

 private:
  enum Operand : std::size_t {
    kQueries,
    kKeys,
    kValues,
    kBias,
    kKeep,
    kPastKeys,
    kPastValues,
    kLengths
  };
  static_assert(kLengths == kAttendLengths);

  static std::size_t past_of(std::size_t i) { return i == kKeys ? kPastKeys : kPastValues; }

  /// The copy of one part of a cache.
  struct Join {
    compute::Copy copy;
    std::size_t input;
    std::size_t output;
    Index offset;
  };

  [[nodiscard]] Shape standard_shape(Inference& in) const {
    const Shape& queries = in.shape(kQueries);
    const Shape& fresh = in.shape(kKeys);
    check_head_groups(in, kQueries, kKeys);
    in.require_shape(kKeys, {queries[0], fresh[1], fresh[2], queries[3]});
    in.require_shape(kValues, {queries[0], fresh[1], fresh[2], Dim::unknown()});
    in.require_shape(kLengths, {queries[0]});

    Dim positions = fresh[2];
    if (cached_) {
      positions = join_cache(in, kKeys)[2];
      join_cache(in, kValues);
      in.require_shape(kPastValues, {queries[0], fresh[1], in.shape(kPastKeys)[2], Dim::unknown()});
    }
    for (const std::size_t mask : {kKeep, kBias})
      masking_.check_mask(in, mask, {queries[0], queries[1], queries[2], positions});
    return {queries[0], queries[1], queries[2], in.shape(kValues)[3]};
  }

  [[nodiscard]] Shape broadcast_shape(Inference& in) const {
    const auto repeated = [&](std::size_t i) {
      Shape shape = cached_ ? join_cache(in, i) : in.shape(i);
      if (cached_ && i == kKeys) std::swap(shape[2], shape[3]);
      if (group_ > 1) shape[shape.size() - 3] = shape[shape.size() - 3] * group_;
      return shape;
    };

    std::optional<Shape> scores = product_shape(in.shape(kQueries), repeated(kKeys));
    if (!scores) {
      fail(ErrorCode::InvalidArgument, "cannot multiply {} by {}.", in.describe(kQueries),
           in.describe(kKeys));
    }
    for (const std::size_t mask : {kKeep, kBias}) {
      if (const Shape before = *scores;
          in.has_input(mask) && broadcast_into(*scores, in.shape(mask))) {
        fail(ErrorCode::InvalidArgument, "cannot broadcast its scores {} with {}.",
             to_string(before), in.describe(mask));
      }
    }

    const std::optional<Shape> shape = product_shape(*scores, repeated(kValues));
    if (!shape) {
      fail(ErrorCode::InvalidArgument, "cannot multiply its scores {} by {}.", to_string(*scores),
           in.describe(kValues));
    }
    return *shape;
  }

  /// Sets the shape of the joined keys or values, and gives it.
  static Shape join_cache(Inference& in, std::size_t i) {
    Shape shape = in.shape(past_of(i));
    const Shape& fresh = in.shape(i);
    if (differ(shape[0], fresh[0]) || differ(shape[1], fresh[1]) || differ(shape[3], fresh[3])) {
      fail(ErrorCode::InvalidArgument, "cannot join {} to {} on axis 2.", in.describe(i),
           in.describe(past_of(i)));
    }
    shape[2] = shape[2] + fresh[2];
    in.output(i, shape);
    return shape;
  }

  static bool can_join_while_reading(const Binding& binding) {
    const auto agree = [&](std::size_t keys, std::size_t values) {
      const Layout& k = binding.input(keys);
      const Layout& v = binding.input(values);
      return std::ranges::equal(k.shape.slice(0, 3), v.shape.slice(0, 3)) && k.strides[3] == 1 &&
             v.strides[3] == 1;
    };
    return agree(kKeys, kValues) && agree(kPastKeys, kPastValues);
  }

  static std::vector<Join> plan_joins(const Binding& binding) {
    std::vector<Join> joins;
    for (const std::size_t output : {kKeys, kValues}) {
      const Extents& strides = binding.outputs[output].layout.strides;
      Index position = 0;
      for (const std::size_t input : {past_of(output), output}) {
        const Layout& part = binding.input(input);
        joins.push_back({{part.shape, part.strides, strides, sizeof(float)},
                         input,
                         output,
                         position * strides[2]});
        position += part.shape[2];
      }
    }
    return joins;
  }

  static void run_joins(std::span<const Join> joins, const Call& call) {
    for (const Join& join : joins) {
      join.copy(call.inputs[join.input], call.output<float>(join.output) + join.offset, call.crew);
    }
  }

  [[nodiscard]] Attention::Operands operands(const Call& call, bool joins_first) const {
    Attention::Operands operands{call.input<float>(kQueries),
                                 call.output<float>(0),
                                 call.input<float>(kBias),
                                 call.input<bool>(kKeep),
                                 {},
                                 {},
                                 call.input<Index>(kLengths)};
    const Attention::Memory<const float*> fresh{call.input<float>(kKeys),
                                                call.input<float>(kValues)};
    if (!cached_) {
      operands.parts[0] = fresh;
    } else if (joins_first) {
      operands.parts[0] = {call.output<float>(kKeys), call.output<float>(kValues)};
    } else {
      operands.parts = {{{call.input<float>(kPastKeys), call.input<float>(kPastValues)}, fresh}};
      operands.present = {call.output<float>(kKeys), call.output<float>(kValues)};
    }
    return operands;
  }

  [[nodiscard]] Attention::Options bind_options(const Binding& binding, Index positions) const {
    Attention::Options options = options_;
    const Index depth = std::max<Index>(binding.input_shape(kQueries).back(), 1);
    options.scale = scale_.value_or(1 / std::sqrt(static_cast<float>(depth)));

    const std::size_t mask = binding.has_input(kBias) ? kBias : kKeep;
    options.band = masking_.band(
        standard_ && binding.has_input(kPastKeys) ? binding.input_shape(kPastKeys)[2] : 0,
        binding.has_input(mask) ? masking_.covered(binding.input_shape(mask), positions)
                                : positions);
    return options;
  }

  bool standard_;
  bool cached_;
  Masking masking_;
  Attention::Options options_;
  std::optional<float> scale_;
  Index group_;
};

constexpr Definition kOperators[] = {
    {.name = "Attend",
     .make = make<Attend>,
     .inputs = {3, 8},
     .outputs = {1, 3},
     .domain = kInternalDomain,
     .widening = Widening::Never},
};

}  // namespace

Step bind_attend(const Operator& op, Binding& binding, const AttentionFunction& attend) {
  return dynamic_cast<const Attend&>(op).bind_with(
      binding, true, [&](const Attention::Layouts& layouts, const Attention::Options& options) {
        binding.describe("products and softmax", Attention(layouts, options, 1).flops());
        return [layouts, options, attend](const Attention::Operands& operands, const Call&) {
          attend(layouts, options, operands);
        };
      });
}

std::span<const Definition> attention_operators() { return kOperators; }

}  // namespace redshank::ops
