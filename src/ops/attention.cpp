#include "compute/attention.h"

#include "ops/matmul.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

/// MatMul(Softmax(Where(keep, MatMul(queries, keys) * scale, fill) + bias), values), with every
/// broadcast that those allow. The first three inputs have rank 2 or more. With `group` above 1,
/// each head (the third axis from the end) of the keys and of the values stands for that many in a
/// row.
class Attend final : public Operator {
 public:
  explicit Attend(Setup& setup)
      : options_{.scale = setup.attributes().get<float>("scale"),
                 .fill = setup.attributes().get<float>("fill"),
                 .zero_if_undefined = setup.attributes().flag("zero_if_undefined")},
        group_(setup.attributes().get<Index>("group")) {
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    const auto repeated = [&](std::size_t i) {
      Shape shape = in.shape(i);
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
    in.output(0, *shape);
  }

  Step bind(Binding& binding) const override {
    const Extents& shape = binding.output_shape(0);
    const std::size_t rank = shape.size();
    const Index queries = shape[rank - 2];
    const Index keys = binding.input_shape(kValues)[binding.input(kValues).rank() - 2];

    // Models go on to join each query's heads. Laying them side by side makes that a view.
    AxisOrder order = row_major(rank);
    if (rank >= 4) std::swap(order[rank - 3], order[rank - 2]);

    const auto over_stack = [&](const Layout& layout, Index rows, Index columns) {
      Extents full(shape.slice(0, rank - 2));
      full.append(Extents{rows, columns});
      return Layout{full, layout.broadcast_strides(full)};
    };
    const auto mask = [&](std::size_t i) {
      if (!binding.has_input(i)) return Layout{};
      Extents with_keys = binding.input_shape(i).empty() ? Extents{1} : binding.input_shape(i);
      with_keys.back() = keys;
      binding.broadcast_input(i, with_keys);
      return split_heads(over_stack(contiguous_rows(binding, i), queries, keys), false);
    };

    const Index depth = binding.input_shape(kQueries).back();
    compute::Attention attention(
        {.queries =
             split_heads(over_stack(contiguous_rows(binding, kQueries), queries, depth), false),
         .keys = split_heads(over_stack(binding.input(kKeys), depth, keys), true),
         .values = split_heads(over_stack(binding.input(kValues), keys, shape.back()), true),
         .output = split_heads(binding.dense_output(0, order), false),
         .bias = mask(kBias),
         .keep = mask(kKeep)},
        options_, binding.threads());
    binding.scratch(attention.scratch_bytes());
    binding.describe("tiled, online softmax", attention.flops());

    return [attention = std::move(attention)](const Call& call) {
      attention({call.input<float>(kQueries), call.input<float>(kKeys), call.input<float>(kValues),
                 call.input<float>(kBias), call.input<bool>(kKeep), call.output<float>(0)},
                call.scratch, call.crew);
    };
  }

 private:
  static constexpr std::size_t kQueries = 0, kKeys = 1, kValues = 2, kBias = 3, kKeep = 4;

  /// Splits the axis of heads into groups and their members, who may all share one matrix.
  [[nodiscard]] Layout split_heads(Layout layout, bool shared) const {
    if (group_ == 1) return layout;
    const std::size_t axis = layout.rank() - 3;
    const Index stride = layout.strides[axis];
    layout.shape[axis] /= group_;
    layout.strides[axis] = shared ? stride : stride * group_;
    layout.shape.insert_at(axis + 1, group_);
    layout.strides.insert_at(axis + 1, shared ? 0 : stride);
    return layout;
  }

  compute::Attention::Options options_;
  Index group_;
};

constexpr Definition kOperators[] = {
    {.name = "Attend", .make = make<Attend>, .inputs = {3, 5}, .domain = kInternalDomain},
};

}  // namespace

std::span<const Definition> attention_operators() { return kOperators; }

}  // namespace redshank::ops
