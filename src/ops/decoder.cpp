// ONNX Runtime's operators for decoders, as onnxruntime-genai's model builder writes them.

#include <algorithm>

#include "compute/cached_attention.h"
#include "compute/rotation.h"
#include "ops/heads.h"
#include "ops/matmul.h"
#include "ops/microsoft.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using compute::CachedAttention;

/// Throws unless input i, if it is there, has `count` elements.
void require_count(const Inference& in, std::size_t i, Dim count) {
  if (in.has_input(i) && differ(product(in.shape(i)), count)) {
    fail(ErrorCode::InvalidArgument, "needs {} to have {} element{}.", in.describe(i),
         count.number(), count == 1 ? "" : "s");
  }
}

/// Throws unless input `cosines` and the next are tables of angles for heads of this width.
void check_angles(const Inference& in, std::size_t cosines, Dim width) {
  in.require_rank(cosines, 2);
  in.require_shape(cosines + 1, in.shape(cosines));
  if (below(width - in.shape(cosines)[1] * 2, 0)) {
    fail(ErrorCode::InvalidArgument, "has more angles in {} than a head of {} has pairs.",
         in.describe(cosines), width.number());
  }
}

class GroupQueryAttention final : public Operator {
 public:
  explicit GroupQueryAttention(Setup& setup)
      : options_(read_options(setup)), rotates_(setup.attributes().flag("do_rotary")) {
    refuse_unserved(setup);
    check_presence(setup);

    setup.check_types({kQuery, kKey, kValue, kCosines, kSines, kBias, kSinks},
                      ElementType::Float32);
    setup.check_types({kLastPositions, kCounts}, ElementType::Int32);
    setup.check_types({kPositions}, ElementType::Int64);
    setup.shape_input(kTotal, ElementType::Int32);

    if (setup.has_input(kPastKey)) {
      options_.cache_type =
          setup.common_type(kPastKey, kPastValue + 1, {kNarrowFloats, ElementType::Float32});
      setup.allow_update(kPastKey, kPresentKey);
      setup.allow_update(kPastValue, kPresentValue);
    }
    setup.output(kOutput, ElementType::Float32);
    for (const std::size_t i : {kPresentKey, kPresentValue}) setup.output(i, options_.cache_type);
  }

  void infer(Inference& in) const override {
    in.require_rank(kQuery, 3);
    const Dim batch = in.shape(kQuery)[0];
    const Dim tokens = in.shape(kQuery)[1];
    const Dim depth = head_width(in, kQuery, heads_in_query(in.has_input(kKey)));
    if (depth == 0) fail(ErrorCode::InvalidArgument, "has empty heads in {}.", in.describe(kQuery));

    if (in.has_input(kKey)) check_added(in, {batch, tokens, depth * options_.cache_heads});
    for (const std::size_t i : {kLastPositions, kCounts}) require_count(in, i, batch);
    if (rotates_) {
      check_angles(in, kCosines, depth);
      in.require_shape(kPositions, {batch, tokens});
    }
    in.require_shape(kSinks, {options_.heads});

    const Dim total = read_total(in);
    if (in.has_input(kBias)) {
      in.require_rank(kBias, 4);
      Shape wanted{batch, options_.heads, tokens, total};
      for (const std::size_t axis : {0, 1}) {
        if (!differ(in.shape(kBias)[axis], 1)) wanted[axis] = 1;
      }
      in.require_shape(kBias, wanted);
    }

    Shape cache{batch, options_.cache_heads, Dim::unknown(), depth};
    in.require_shape(kPastKey, cache);
    if (in.has_input(kPastKey)) in.require_shape(kPastValue, in.shape(kPastKey));
    const Dim rows = in.has_input(kPastKey) ? in.shape(kPastKey)[2] : 0;
    if (options_.evicts && below(rows, options_.window)) {
      fail(ErrorCode::InvalidArgument, "cannot keep a window of {} positions in {}.",
           options_.window, in.describe(kPastKey));
    }

    cache[2] = options_.evicts ? rows : max(rows, total);
    in.output(kOutput, {batch, tokens, depth * options_.heads});
    for (const std::size_t i : {kPresentKey, kPresentValue}) in.output(i, cache);
  }

  Step bind(Binding& binding) const override {
    const bool is_packed = !binding.has_input(kKey);
    const CachedAttention::Sizes sizes = bind_sizes(binding);
    std::array<Index, 3> strides{};
    for (const std::size_t i : {kQuery, kKey, kValue}) {
      if (binding.has_input(i) && binding.input_shape(i)[1] > 0)
        strides[i] = binding.input_rows(i, {0, 1, 2});
    }
    binding.dense_inputs(
        {kPastKey, kPastValue, kLastPositions, kCosines, kSines, kPositions, kSinks, kCounts});
    binding.dense_outputs({kOutput, kPresentKey, kPresentValue});

    const CachedAttention attention(options_, sizes, binding.threads());
    binding.scratch(attention.scratch_bytes());
    binding.describe(attention.has_few_tokens() ? "chunks of the cache" : "tiled attention",
                     attention.flops());

    return [=, this, depth = sizes.depth](const Call& call) {
      const Rows queries{call.input<float>(kQuery), strides[kQuery]};
      const auto added = [&](Input i, Index heads_before) {
        return is_packed ? Rows{queries.data + heads_before * depth, queries.stride}
                         : Rows{call.input<float>(i), strides[i]};
      };
      attention({.queries = queries,
                 .added = {added(kKey, options_.heads),
                           added(kValue, options_.heads + options_.cache_heads)},
                 .output = call.output<float>(kOutput),
                 .past = {call.input<void>(kPastKey), call.input<void>(kPastValue)},
                 .present = {call.output<void>(kPresentKey), call.output<void>(kPresentValue)},
                 .last_positions = call.input<std::int32_t>(kLastPositions),
                 .counts = call.input<std::int32_t>(kCounts),
                 .cosines = call.input<float>(kCosines),
                 .sines = call.input<float>(kSines),
                 .positions = call.input<Index>(kPositions),
                 .bias = call.input<float>(kBias),
                 .sinks = call.input<float>(kSinks)},
                call.scratch, call.crew);
    };
  }

 private:
  using Rows = compute::Rows<const float>;

  enum Input : std::size_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,
    kTotal,
    kCosines,
    kSines,
    kPositions,
    kBias,
    kSinks,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kCounts
  };
  enum Output : std::uint8_t { kOutput, kPresentKey, kPresentValue, kScores };

  static CachedAttention::Options read_options(const Setup& setup) {
    const Attributes& attributes = setup.attributes();
    const auto window = attributes.get<Index>("local_window_size", -1);
    const CachedAttention::Options options{
        .heads = attributes.get<Index>("num_heads"),
        .cache_heads = attributes.get<Index>("kv_num_heads"),
        .scale = attributes.get<float>("scale", 0),
        .softcap = attributes.get<float>("softcap", 0),
        .causal = attributes.flag("causal", true),
        .window = window < 0 ? compute::Band::kUnbounded : std::min<Index>(window, INT32_MAX),
        .evicts = attributes.flag("sliding_window_cache"),
        .has_sink = attributes.get<Index>("smooth_softmax", 0) == 1 || setup.has_input(kSinks),
        .interleaved = attributes.flag("rotary_interleaved")};

    if (options.heads < 1 || options.heads > INT32_MAX || options.cache_heads < 1 ||
        options.heads % options.cache_heads != 0) {
      fail(ErrorCode::InvalidGraph, "cannot share {} kv_num_heads equally among {} num_heads.",
           options.cache_heads, options.heads);
    }
    if (window == 0 || (options.evicts && window < 0) || (!options.causal && window > 0)) {
      fail(ErrorCode::InvalidGraph,
           "has a local_window_size of {}. It must be positive with sliding_window_cache, -1 "
           "unless the attention is causal, and never 0.",
           window);
    }
    return options;
  }

  void refuse_unserved(const Setup& setup) const {
    const Attributes& attributes = setup.attributes();
    const auto refuse_if = [](bool asked, std::string_view what) {
      if (asked) fail(ErrorCode::NotImplemented, "is not supported with {}.", what);
    };
    refuse_if(attributes.get<std::string>("k_quant_type", "NONE") != "NONE" ||
                  attributes.get<std::string>("v_quant_type", "NONE") != "NONE",
              "a quantised cache");
    refuse_if(setup.has_input(kQueryNorm) || setup.has_input(kKeyNorm),
              "q_norm_weight or k_norm_weight");
    refuse_if(setup.has_output(kScores), "the output output_qk");
    refuse_if(options_.evicts && setup.has_input(kBias),
              "both sliding_window_cache and attention_bias");
  }

  void check_presence(const Setup& setup) const {
    const auto require = [&](Input i, bool needed, std::string_view name) {
      if (needed && !setup.has_input(i))
        fail(ErrorCode::InvalidGraph, "cannot do without input {}, {}.", std::size_t{i}, name);
    };
    require(kKey, setup.has_input(kValue), "key");
    require(kValue, setup.has_input(kKey), "value");
    require(kPastKey, setup.has_input(kPastValue) || options_.evicts, "past_key");
    require(kPastValue, setup.has_input(kPastKey), "past_value");
    require(kLastPositions, true, "seqlens_k");
    require(kTotal, true, "total_sequence_length");
    require(kCosines, rotates_, "cos_cache");
    require(kSines, rotates_, "sin_cache");
  }

  [[nodiscard]] Index heads_in_query(bool has_keys) const {
    return options_.heads + (has_keys ? 0 : 2 * options_.cache_heads);
  }

  /// A layer that shares another's cache has keys and values for no tokens.
  void check_added(const Inference& in, Shape wanted) const {
    in.require_rank(kKey, 3);
    if (!differ(in.shape(kKey)[1], 0) && !options_.evicts) wanted[1] = Dim::unknown();
    in.require_shape(kKey, wanted);
    in.require_shape(kValue, in.shape(kKey));
  }

  static Dim read_total(const Inference& in) {
    require_count(in, kTotal, 1);
    const Dim total = in.element(kTotal);
    if (below(total, 1)) {
      fail(ErrorCode::InvalidArgument, "has a total_sequence_length of {}, but needs at least 1.",
           total.number());
    }
    return total;
  }

  CachedAttention::Sizes bind_sizes(Binding& binding) const {
    const Extents& query = binding.input_shape(kQuery);
    CachedAttention::Sizes sizes{
        .batch = query[0],
        .tokens = query[1],
        .depth = query[2] / heads_in_query(binding.has_input(kKey)),
        .appends = !binding.has_input(kKey) || binding.input_shape(kKey)[1] == query[1],
        .total = binding.integers(kTotal)[0],
        .past_rows = binding.has_input(kPastKey) ? binding.input_shape(kPastKey)[2] : 0};
    sizes.present_rows = options_.evicts ? sizes.past_rows : std::max(sizes.past_rows, sizes.total);

    if (rotates_) {
      sizes.table_rows = binding.input_shape(kCosines)[0];
      sizes.pairs = binding.input_shape(kCosines)[1];
    }
    if (binding.has_input(kBias)) {
      const Extents strides =
          contiguous_rows(binding, kBias)
              .broadcast_strides(Extents{sizes.batch, options_.heads, sizes.tokens, sizes.total});
      sizes.bias_strides = {strides[0], strides[1], strides[2]};
    }
    return sizes;
  }

  CachedAttention::Options options_;
  bool rotates_;
};

/// Unlike the standard operator, this always has positions, and a lone one is the first of a run.
class RotaryEmbedding final : public Operator {
 public:
  explicit RotaryEmbedding(Setup& setup)
      : heads_(setup.attributes().get<Index>("num_heads", 0)),
        turned_(setup.attributes().get<Index>("rotary_embedding_dim", 0)),
        interleaved_(setup.attributes().flag("interleaved")) {
    if (turned_ != 0 && heads_ == 0)
      fail(ErrorCode::InvalidGraph, "needs num_heads, as it has rotary_embedding_dim.");
    setup.type(kPositions, ElementType::Int64);
    setup.common_type(kCosines, kSines + 1, ElementType::Float32);
    setup.output(0, setup.type(0, ElementType::Float32));
  }

  void infer(Inference& in) const override {
    in.require_rank(0, 3, 4);
    in.require_rank(kCosines, 2);
    const Shape& shape = in.shape(0);
    const Dim turned = in.shape(kCosines)[1] * 2;

    // Without a number of heads, the angles tell how wide each is.
    Dim width = shape.back();
    if (shape.size() == 3) width = heads_ != 0 ? head_width(in, 0, heads_) : turned;
    check_angles(in, kCosines, width);
    if (turned == 0 || differ(turned, turned_ != 0 ? turned_ : width) ||
        is_indivisible(shape.back(), width)) {
      fail(ErrorCode::InvalidArgument, "cannot rotate the heads of {} by the angles of {}.",
           in.describe(0), in.describe(kCosines));
    }

    if (in.rank(kPositions) < 2) {
      require_count(in, kPositions, 1);
    } else {
      in.require_shape(kPositions, {shape[0], shape[shape.size() - 2]});
    }
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    binding.dense_inputs({kPositions, kCosines, kSines});
    const Extents& table = binding.input_shape(kCosines);
    const Index heads = heads_ != 0 ? heads_ : binding.input_shape(0).back() / (2 * table[1]);
    compute::Rotation rotation{layout_by_heads(contiguous_rows(binding, 0), heads),
                               layout_by_heads(binding.dense_output(0), heads), table[0], table[1],
                               interleaved_};

    const Index tokens = rotation.input.shape[2];
    const Index count = rotation.input.shape[0] * tokens;
    const bool is_run = binding.input(kPositions).rank() < 2;
    binding.scratch(checked_multiply(count, sizeof(Index)));

    return [=, rotation = std::move(rotation)](const Call& call) {
      const auto* const given = call.input<Index>(kPositions);
      auto* const positions = static_cast<Index*>(call.scratch);
      for (Index i = 0; i < count; ++i) {
        positions[i] = is_run ? checked_add(*given, i % tokens) : given[i];
        compute::check_position(positions[i], rotation.table_rows);
      }
      rotation({call.input<float>(0), call.input<float>(kCosines), call.input<float>(kSines),
                positions, call.output<float>(0)},
               call.crew);
    };
  }

 private:
  enum Input : std::size_t { kPositions = 1, kCosines, kSines };

  Index heads_;
  Index turned_;
  bool interleaved_;
};

constexpr Definition kOperators[] = {
    {.name = "GroupQueryAttention",
     .make = make<GroupQueryAttention>,
     .inputs = {1, 17},
     .outputs = {1, 4},
     .domain = kMicrosoftDomain,
     .note = "The cache is updated in place when one tensor is bound as both past and present. A "
             "quantised cache, `q_norm_weight`, `k_norm_weight`, `output_qk`, and "
             "`attention_bias` with `sliding_window_cache` are refused. Heads may have any size, "
             "and a later prompt any batch. No sequence may be longer than "
             "`total_sequence_length`."},
    {.name = "RotaryEmbedding",
     .make = make<RotaryEmbedding>,
     .inputs = 4,
     .domain = kMicrosoftDomain,
     .note = "The cosines and sines must have one column for each pair that is rotated."},
};

}  // namespace

std::span<const Definition> decoder_operators() { return kOperators; }

}  // namespace redshank::ops
