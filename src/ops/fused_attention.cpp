#include "ops/fused_attention.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "ops/composite.h"
#include "ops/microsoft.h"

namespace redshank::ops {
namespace {

void refuse_if(bool is_used, std::string_view form) {
  if (is_used) fail(ErrorCode::NotImplemented, "is not implemented for {}.", form);
}

bool has_rank(const Edge* edge, std::size_t rank) {
  return edge != nullptr && edge->shape && edge->shape->size() == rank;
}

/// What the two operators have in common, once they have their queries, keys and values.
class AttentionCore : public CompositeOperator {
 protected:
  /// All but the mask and the bias are (batch, heads, positions, width). The last four may be null.
  struct Operands {
    Edge* queries = nullptr;
    Edge* keys = nullptr;
    Edge* values = nullptr;
    Edge* past_keys = nullptr;
    Edge* past_values = nullptr;
    Edge* mask = nullptr;
    Edge* bias = nullptr;
  };

  explicit AttentionCore(Setup& setup)
      : heads_(setup.attributes().get<Index>("num_heads")),
        scale_(setup.attributes().get<float>("scale", 0)),
        fill_(setup.attributes().get<float>("mask_filter_value", -10000)),
        causal_(setup.attributes().flag("unidirectional")) {
    if (heads_ < 1)
      fail(ErrorCode::InvalidGraph, "has num_heads {}, but needs at least 1.", heads_);
    for (std::size_t i = 0; i < setup.output_count(); ++i) setup.output(i, ElementType::Float32);
  }

  [[nodiscard]] Index heads() const { return heads_; }

  /// The heads of an edge that has them side by side, or may if `either_form`.
  Edge* split_heads(Expansion& parts, Edge* edge, bool either_form = false) const {
    return parts.add_internal("SplitHeads", {edge},
                              {{"heads", heads_}, {"side_by_side", Index{either_form ? 0 : 1}}})[0];
  }

  /// The sum of the attention bias and of what the mask stands for, or null. It holds causality
  /// too, unless the new keys are proved to be `aligned` with the queries, one for each.
  Edge* total_bias(Expansion& parts, const Operands& in, bool aligned) const {
    const bool holds_causality = causal_ && !aligned;
    if (in.mask == nullptr && !holds_causality) return in.bias;

    const auto shape = [&](Edge* edge) { return edge ? parts.add("Shape", {edge}) : nullptr; };
    Edge* const hiding = parts.add_internal(
        "KeyBias", {shape(in.queries), shape(in.keys), shape(in.past_keys), in.mask},
        {{"fill", fill_}, {"causal", Index{holds_causality ? 1 : 0}}})[0];
    return in.bias != nullptr ? parts.add("Add", {in.bias, hiding}) : hiding;
  }

  /// Gives Attend's outputs. The mask is not read: the bias must be the total.
  std::vector<Edge*> attend(Expansion& parts, const Operands& in, bool aligned) const {
    Attributes attributes{{"standard", Index{1}}, {"is_causal", Index{causal_ && aligned ? 1 : 0}}};
    if (scale_ != 0) attributes.set("scale", scale_);
    return parts.add_internal(
        "Attend", {in.queries, in.keys, in.values, in.bias, nullptr, in.past_keys, in.past_values},
        std::move(attributes), in.past_values != nullptr ? 3 : 1);
  }

 private:
  Index heads_;
  float scale_;  // 0: by the width of a head
  float fill_;
  bool causal_;
};

/// Where a node has the inputs that Attention and QAttention have in different places.
struct Places {
  std::size_t mask;
  std::size_t past;
  std::size_t attention_bias;
};

class ProjectedAttention : public AttentionCore {
 public:
  explicit ProjectedAttention(Setup& setup) : ProjectedAttention(setup, {3, 4, 5}) {
    setup.check_types({kInput, kWeights}, ElementType::Float32);
  }

  ProjectedAttention(Setup& setup, Places places)
      : AttentionCore(setup),
        at_(places),
        widths_(setup.attributes().get<Integers>("qkv_hidden_sizes", {})) {
    refuse_if(setup.attributes().flag("do_rotary"), "do_rotary");
    refuse_if(setup.attributes().flag("past_present_share_buffer"), "past_present_share_buffer");
    refuse_if(has_rank(setup.node().input(at_.mask), 4), "a mask_index of rank 4");
    setup.check_types({kBias, at_.past, at_.attention_bias}, ElementType::Float32);
    setup.check_types({at_.mask}, ElementType::Int32);

    if (!widths_.empty() &&
        (widths_.size() != 3 || widths_[0] != widths_[1] || std::ranges::min(widths_) < 1)) {
      fail(ErrorCode::InvalidGraph,
           "has the qkv_hidden_sizes {}, but needs three positive sizes, the first two equal.",
           to_string(to_shape(widths_)));
    }
  }

  void infer(Inference& in) const override {
    in.require_rank(kInput, 3);
    in.require_rank(kWeights, 2);
    in.require_shape(kBias, {in.shape(kWeights)[1]});
    in.require_shape(at_.past, {2, in.shape(kInput)[0], heads(), Dim::unknown(), Dim::unknown()});
    if (in.has_input(at_.attention_bias)) in.require_rank(at_.attention_bias, 4);
  }

  void expand(Expansion& parts) const override {
    const std::vector<Edge*> projections = project(parts);
    Operands in{.queries = split_heads(parts, projections[0]),
                .keys = split_heads(parts, projections[1]),
                .values = split_heads(parts, projections[2]),
                .mask = parts.input(at_.mask),
                .bias = parts.input(at_.attention_bias)};

    // The cache stacks keys on values, so it is extended first, and Attend reads its two halves.
    Edge* const past = parts.input(at_.past);
    Edge* present = past != nullptr || parts.has_output(1) ? stack(parts, in) : nullptr;
    if (past != nullptr) {
      present = parts.add("Concat", {past, present}, {{"axis", Index{3}}});
      in.past_keys = unstack(parts, past).first;
    }
    in.bias = total_bias(parts, in, /*aligned=*/true);
    if (past != nullptr) std::tie(in.keys, in.values) = unstack(parts, present);

    Edge* const result = attend(parts, in, /*aligned=*/true)[0];
    parts.output(0, parts.add_internal("JoinHeads", {result, projections[0]})[0]);
    parts.output(1, present);
  }

 protected:
  enum Input : std::size_t { kInput, kWeights, kBias };

  virtual Edge* multiply(Expansion& parts) const {
    return parts.add("MatMul", {parts.input(kInput), parts.input(kWeights)});
  }

 private:
  std::vector<Edge*> project(Expansion& parts) const {
    Edge* all = multiply(parts);
    if (Edge* const bias = parts.input(kBias)) all = parts.add("Add", {all, bias});

    Node split{.op_type = "Split", .attributes = {{"axis", Index{-1}}}, .inputs = {all}};
    if (!widths_.empty()) split.inputs.push_back(parts.integers(Extents(widths_)));
    return parts.add(std::move(split), 3);
  }

  static Edge* stack(Expansion& parts, const Operands& in) {
    Edge* const axes = parts.integers({0});
    return parts.add(
        "Concat",
        {parts.add("Unsqueeze", {in.keys, axes}), parts.add("Unsqueeze", {in.values, axes})},
        {{"axis", Index{0}}});
  }

  static std::pair<Edge*, Edge*> unstack(Expansion& parts, Edge* cache) {
    const std::vector<Edge*> halves = parts.add({.op_type = "Split", .inputs = {cache}}, 2);
    Edge* const axes = parts.integers({0});
    return {parts.add("Squeeze", {halves[0], axes}), parts.add("Squeeze", {halves[1], axes})};
  }

  Places at_;
  Integers widths_;
};

class QuantizedAttention final : public ProjectedAttention {
 public:
  explicit QuantizedAttention(Setup& setup) : ProjectedAttention(setup, {kMask, kPast, kEnd}) {
    setup.check_types({kInputScale, kWeightScale}, ElementType::Float32);
  }

 private:
  enum : std::size_t {
    kInputScale = kBias + 1,
    kWeightScale,
    kMask,
    kInputZeroPoint,
    kWeightZeroPoint,
    kPast,
    kEnd
  };

  Edge* multiply(Expansion& parts) const override {
    return parts.add({.op_type = "MatMulIntegerToFloat",
                      .domain = std::string(kMicrosoftDomain),
                      .inputs = {parts.input(kInput), parts.input(kWeights),
                                 parts.input(kInputScale), parts.input(kWeightScale),
                                 parts.input(kInputZeroPoint), parts.input(kWeightZeroPoint)}},
                     1)[0];
  }
};

class MultiHeadAttention final : public AttentionCore {
 public:
  explicit MultiHeadAttention(Setup& setup) : AttentionCore(setup) {
    refuse_if(!setup.has_input(kKeys), "packed queries, keys and values");
    refuse_if(!setup.has_input(kValues), "packed keys and values");
    refuse_if(setup.has_input(kPastLength), "past_sequence_length");
    refuse_if(setup.has_input(kCacheIndirection), "cache_indirection");
    refuse_if(setup.has_output(kScoresOutput), "the output qk");
    setup.check_types({kQueries, kKeys, kValues, kBias, kAttentionBias, kPastKeys, kPastValues},
                      ElementType::Float32);
    setup.check_types({kMask}, ElementType::Int32);

    if (setup.has_input(kPastKeys) != setup.has_input(kPastValues))
      fail(ErrorCode::InvalidGraph, "needs both past_key and past_value, or neither.");
  }

  void infer(Inference& in) const override {
    in.require_rank(kQueries, 3);
    in.require_rank(kKeys, 3, 4);
    in.require_rank(kValues, in.rank(kKeys));
    if (in.has_input(kAttentionBias)) in.require_rank(kAttentionBias, 4);

    const bool is_split = in.rank(kKeys) == 4;
    if (is_split)
      in.require_shape(kKeys, {Dim::unknown(), heads(), Dim::unknown(), Dim::unknown()});
    const Dim value_width = in.shape(kValues).back() * (is_split ? heads() : 1);
    in.require_shape(kBias, {in.shape(kQueries)[2] * 2 + value_width});
  }

  void expand(Expansion& parts) const override {
    Edge* const queries = biased(parts, kQueries);
    Operands in{.queries = split_heads(parts, queries),
                .keys = split_heads(parts, biased(parts, kKeys), /*either_form=*/true),
                .values = split_heads(parts, biased(parts, kValues), /*either_form=*/true),
                .past_keys = past(parts, kPastKeys),
                .past_values = past(parts, kPastValues),
                .mask = parts.input(kMask),
                .bias = parts.input(kAttentionBias)};
    const bool aligned =
        in.queries->shape && in.keys->shape && (*in.queries->shape)[2] == (*in.keys->shape)[2];

    in.bias = total_bias(parts, in, aligned);
    std::vector<Edge*> results = attend(parts, in, aligned);
    if (results.size() == 1) results.insert(results.end(), {in.keys, in.values});

    parts.output(0, parts.add_internal("JoinHeads", {results[0], queries})[0]);
    for (const std::size_t i : {kKeys, kValues}) parts.output(i, results[i]);
  }

 private:
  // The keys and the values are also outputs of these numbers.
  enum Input : std::size_t {
    kQueries,
    kKeys,
    kValues,
    kBias,
    kMask,
    kAttentionBias,
    kPastKeys,
    kPastValues,
    kPastLength,
    kCacheIndirection
  };
  static constexpr std::size_t kScoresOutput = 3;

  /// Input i plus its part of the bias. Keys and values that come as heads already have theirs.
  static Edge* biased(Expansion& parts, Input i) {
    Edge* const input = parts.input(i);
    Edge* const bias = parts.input(kBias);
    if (bias == nullptr || (i != kQueries && has_rank(input, 4))) return input;
    if (i != kQueries && !input->shape) {
      fail(ErrorCode::NotImplemented,
           "is not implemented for a bias where the rank of '{}' is unknown at load.", input->name);
    }

    Edge* const width = parts.add("Shape", {parts.input(kQueries)}, {{"start", Index{-1}}});
    const auto boundary = [&](std::size_t part) {
      return part <= kValues ? parts.add("Mul", {width, parts.integers({static_cast<Index>(part)})})
                             : parts.integers({std::numeric_limits<Index>::max()});
    };
    return parts.add("Add", {input, parts.add("Slice", {bias, boundary(i), boundary(i + 1)})});
  }

  /// Past keys or values, checked to have rank 4.
  static Edge* past(Expansion& parts, Input i) {
    if (parts.input(i) == nullptr) return nullptr;
    return parts.add_internal("SplitHeads", {parts.input(i)}, {{"heads", Index{0}}})[0];
  }
};

}  // namespace

std::unique_ptr<Operator> make_projected_attention(Setup& setup) {
  return make<ProjectedAttention>(setup);
}

std::unique_ptr<Operator> make_quantized_attention(Setup& setup) {
  return make<QuantizedAttention>(setup);
}

std::unique_ptr<Operator> make_multi_head_attention(Setup& setup) {
  return make<MultiHeadAttention>(setup);
}

}  // namespace redshank::ops
