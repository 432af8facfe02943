// The standard's operators for language models, and the attention of com.microsoft.

#include "compute/causal_convolution.h"
#include "compute/convert.h"
#include "compute/grouped_matmul.h"
#include "compute/rotation.h"
#include "ops/fused_attention.h"
#include "ops/heads.h"
#include "ops/key_bias.h"
#include "ops/linear_attention.h"
#include "ops/masking.h"
#include "ops/matmul.h"
#include "ops/microsoft.h"
#include "ops/registry.h"
#include "ops/standard_attention.h"

namespace redshank::ops {
namespace {

class RotaryEmbedding final : public Operator {
 public:
  explicit RotaryEmbedding(Setup& setup)
      : heads_(setup.attributes().get<Index>("num_heads", 0)),
        turned_(setup.attributes().get<Index>("rotary_embedding_dim", 0)),
        interleaved_(setup.attributes().flag("interleaved")) {
    setup.check_types({kPositions}, ElementType::Int64);
    setup.output(0, setup.common_type(0, kPositions, ElementType::Float32));
  }

  void infer(Inference& in) const override {
    const Shape shape = shape_by_heads(in, 0, heads_);
    const Dim turned = turned_ != 0 ? turned_ : shape[3];
    const Dim pairs = floor_div(turned, 2);
    if (turned_ < 0 || below(shape[3], turned_) || differ(pairs * 2, turned)) {
      fail(ErrorCode::InvalidArgument, "cannot rotate {} elements of each head of {} in pairs.",
           turned.number(), in.describe(0));
    }

    // The members of the batch may share one set of positions or of angles.
    const auto require_tokens = [&](std::size_t i, Shape wanted) {
      in.require_rank(i, wanted.size());
      if (!differ(in.shape(i)[0], 1)) wanted[0] = 1;
      in.require_shape(i, wanted);
    };
    if (in.has_input(kPositions)) {
      require_tokens(kPositions, {shape[0], shape[2]});
      in.require_shape(kCosines, {Dim::unknown(), pairs});
    } else {
      require_tokens(kCosines, {shape[0], shape[2], pairs});
    }
    in.require_shape(kSines, in.shape(kCosines));
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const Layout input = layout_by_heads(contiguous_rows(binding, 0), heads_);
    const Index pairs = binding.input_shape(kCosines).back();
    if (binding.has_input(kPositions)) {
      binding.broadcast_input(kPositions, {input.shape[0], input.shape[2]});
      binding.dense_input(kPositions);
    }
    for (const std::size_t i : {kCosines, kSines}) {
      if (!binding.has_input(kPositions))
        binding.broadcast_input(i, {input.shape[0], input.shape[2], pairs});
      binding.dense_input(i);
    }

    return [rotation = compute::Rotation{input, layout_by_heads(binding.dense_output(0), heads_),
                                         binding.input_shape(kCosines)[0], pairs,
                                         interleaved_}](const Call& call) {
      rotation({call.input<float>(0), call.input<float>(kCosines), call.input<float>(kSines),
                call.input<Index>(kPositions), call.output<float>(0)},
               call.crew);
    };
  }

 private:
  enum Input : std::size_t { kCosines = 1, kSines, kPositions };

  Index heads_;
  Index turned_;
  bool interleaved_;
};

class CausalConvWithState final : public Operator {
 public:
  explicit CausalConvWithState(Setup& setup)
      : dilation_(setup.attributes().get<Index>("dilation", 1)),
        swish_(setup.choice("activation", {"none", "silu", "swish"}) != 0) {
    if (dilation_ < 1)
      fail(ErrorCode::InvalidGraph, "has a dilation of {}, but needs at least 1.", dilation_);
    const ElementType type = setup.common_type(0, 4, ElementType::Float32);
    for (const std::size_t i : {0, 1}) setup.output(i, type);
  }

  void infer(Inference& in) const override {
    for (const std::size_t i : {kInput, kWeights}) in.require_rank(i, 3);
    const Shape& input = in.shape(kInput);
    const Dim taps = in.shape(kWeights)[2];
    if (taps == 0) fail(ErrorCode::InvalidArgument, "has no taps in {}.", in.describe(kWeights));

    const Shape state{input[0], input[1], (taps - 1) * dilation_};
    in.require_shape(kWeights, {input[1], 1, taps});
    in.require_shape(kBias, {input[1]});
    in.require_shape(kPast, state);
    in.output(0, input);
    in.output(1, state);
  }

  Step bind(Binding& binding) const override {
    binding.dense_inputs({kInput, kWeights, kBias, kPast});
    const Extents& shape = binding.dense_output(0).shape;
    binding.dense_output(1);

    return [convolution = compute::CausalConvolution{shape[0], shape[1], shape[2],
                                                     binding.input_shape(kWeights)[2], dilation_,
                                                     swish_}](const Call& call) {
      convolution({call.input<float>(kInput), call.input<float>(kWeights), call.input<float>(kBias),
                   call.input<float>(kPast), call.output<float>(0), call.output<float>(1)},
                  call.crew);
    };
  }

 private:
  enum Input : std::size_t { kInput, kWeights, kBias, kPast };

  Index dilation_;
  bool swish_;
};

class GroupedMatMul final : public Operator {
 public:
  explicit GroupedMatMul(Setup& setup)
      : type_(setup.common_type(kInput, kGroups, kFloats)),
        group_type_(setup.type(kGroups, kIndices)),
        transposed_(setup.attributes().flag("transB")) {
    if (setup.has_input(kBias) && setup.type(kBias) != type_)
      fail(ErrorCode::InvalidGraph, "needs a bias of the type of its input, {}.", to_string(type_));
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    in.require_rank(kWeights, 3);
    in.require_rank(kGroups, 2);
    const Shape& weights = in.shape(kWeights);
    const Shape& groups = in.shape(kGroups);
    const Dim columns = weights[transposed_ ? 1 : 2];

    in.require_shape(kInput, {groups[0], weights[transposed_ ? 2 : 1]});
    in.require_shape(kBias, {weights[0], columns});
    in.output(0, {groups[0], groups[1], columns});
  }

  Step bind(Binding& binding) const override {
    binding.dense_inputs({kInput, kGroups, kBias});
    const Layout& output = binding.dense_output(0);
    const Layout weights = binding.input(kWeights).permuted(with_innermost(3, transposed_ ? 1 : 2));
    compute::GroupedMatMul product(type_, output.shape[0], output.shape[1], weights,
                                   binding.threads());

    // The scratch starts with the groups, as int64.
    const Index count = binding.input(kGroups).size();
    const Index room = compute::whole_lines(count);
    binding.scratch(checked_add(checked_multiply(room, sizeof(Index)), product.scratch_bytes()));
    binding.describe("sorted by group", 2 * static_cast<double>(output.size()) *
                                            static_cast<double>(weights.shape[1]));

    return [=, this, product = std::move(product)](const Call& call) {
      auto* const groups = static_cast<Index*>(call.scratch);
      compute::convert(group_type_, call.inputs[kGroups], ElementType::Int64, groups, count);
      product({call.inputs[kInput], call.inputs[kWeights], groups, call.input<void>(kBias),
               call.outputs[0]},
              groups + room, call.crew);
    };
  }

 private:
  enum Input : std::size_t { kInput, kWeights, kGroups, kBias };

  ElementType type_;
  ElementType group_type_;
  bool transposed_;
};

constexpr Definition kOperators[] = {
    {.name = "Attention",
     .make = make_attention,
     .inputs = {3, 7},
     .outputs = {1, 4},
     .widening = Widening::Never,
     .note =
         "It is tiled, and skips the keys that causality, a window or `nonpad_kv_seqlen` hide. "
         "Float64, `qk_matmul_output` or an unusual `softmax_precision` make it hold all the "
         "scores at once. From opset 24, a mask whose last axis is 1 is padded, not broadcast."},
    {.name = "CausalConvWithState",
     .make = make<CausalConvWithState>,
     .inputs = {2, 4},
     .outputs = 2},
    {.name = "FlexAttention",
     .make = make_flex_attention,
     .inputs = 3,
     .domain = kPreviewDomain,
     .widening = Widening::Never},
    {.name = "GroupedMatMul", .make = make<GroupedMatMul>, .inputs = {3, 4}},
    {.name = "JoinHeads",
     .make = make_join_heads,
     .inputs = 2,
     .domain = kInternalDomain,
     .widening = Widening::Never},
    {.name = "LinearAttention",
     .make = make_linear_attention,
     .inputs = {3, 6},
     .outputs = {2, 3},
     .widening = Widening::Never},
    {.name = "MaskScores",
     .make = make_mask_scores,
     .inputs = {1, 4},
     .domain = kInternalDomain,
     .widening = Widening::Never},
    {.name = "RepeatHeads",
     .make = make_repeat_heads,
     .inputs = 2,
     .domain = kInternalDomain,
     .widening = Widening::Never},
    {.name = "RotaryEmbedding", .make = make<RotaryEmbedding>, .inputs = {3, 4}},
    {.name = "SplitHeads", .make = make_split_heads, .domain = kInternalDomain},

    {.name = "Attention",
     .make = make_projected_attention,
     .inputs = {2, 7},
     .outputs = {1, 2},
     .domain = kMicrosoftDomain,
     .note = "`do_rotary`, `past_present_share_buffer` and a mask of rank 4 are refused. A query "
             "whose keys are all hidden gives zeros if `mask_filter_value` is minus infinity, "
             "where ONNX Runtime gives NaN. With `unidirectional`, no `mask_filter_value` lets a "
             "query see later keys."},
    {.name = "KeyBias", .make = make_key_bias, .inputs = {2, 4}, .domain = kInternalDomain},
    {.name = "MultiHeadAttention",
     .make = make_multi_head_attention,
     .inputs = {1, 10},
     .outputs = {1, 4},
     .domain = kMicrosoftDomain,
     .note =
         "Packed inputs are refused, as by ONNX Runtime on the CPU. So are `past_sequence_length`, "
         "`cache_indirection`, the output `qk`, and a `bias` where the rank of the keys or values "
         "is unknown at load. Masks are read as by Attention of `com.microsoft`."},
};

}  // namespace

std::span<const Definition> transformer_operators() { return kOperators; }

}  // namespace redshank::ops
