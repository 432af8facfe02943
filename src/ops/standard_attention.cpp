#include "ops/standard_attention.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ops/composite.h"

namespace redshank::ops {
namespace {

ElementType working_type(ElementType type) {
  return type == ElementType::Float64 ? type : ElementType::Float32;
}

bool has_rank_four(const Edge* edge) { return edge->shape && edge->shape->size() == 4; }

Edge* split_heads(Expansion& parts, Edge* edge, Index heads = 0) {
  if (edge == nullptr || has_rank_four(edge)) return edge;
  return parts.add_internal("SplitHeads", {edge}, {{"heads", heads}})[0];
}

Edge* repeat_heads(Expansion& parts, Edge* shared, Edge* queries) {
  if (shared->shape && queries->shape && (*shared->shape)[1] == (*queries->shape)[1]) return shared;
  return parts.add_internal("RepeatHeads", {shared, queries})[0];
}

Edge* scaled_scores(Expansion& parts, Edge* queries, Edge* keys) {
  Edge* const transposed = parts.add("Transpose", {repeat_heads(parts, keys, queries)},
                                     {{"perm", Integers{0, 1, 3, 2}}});
  Edge* const scores = parts.add("MatMul", {queries, transposed});
  if (const auto* scale = parts.node().attributes.find<float>("scale"))
    return parts.add("Mul", {scores, parts.scalar(*scale, scores->type)});

  Edge* const depth = parts.add("Shape", {queries}, {{"start", Index{-1}}});
  return parts.add("Div", {scores, parts.add("Sqrt", {parts.cast(depth, scores->type)})});
}

class Attention final : public CompositeOperator {
 public:
  explicit Attention(Setup& setup)
      : type_(setup.common_type(kQueries, kValues, kAnyFloats)),
        working_(working_type(type_)),
        precision_(setup.type_attribute("softmax_precision", kAnyFloats, type_)),
        softcap_(setup.attributes().get<float>("softcap", 0)),
        shown_stage_(setup.attributes().get<Index>("qk_matmul_output_mode", 0)) {
    if (precision_ == type_) precision_ = working_;
    if (shown_stage_ < 0 || shown_stage_ > 3)
      fail(ErrorCode::InvalidGraph, "has the unknown qk_matmul_output_mode {}.", shown_stage_);
    setup.check_types({kMask}, {kNumbers, kNarrowFloats, ElementType::Bool});
    setup.check_types({kLengths}, ElementType::Int64);

    const ElementType value_type = setup.type(kValues, kAnyFloats);
    if (setup.has_input(kPastKeys) != setup.has_input(kPastValues))
      fail(ErrorCode::InvalidGraph, "needs both past_key and past_value, or neither.");
    if (setup.has_input(kPastKeys) && setup.has_input(kLengths))
      fail(ErrorCode::InvalidGraph, "cannot take nonpad_kv_seqlen together with past_key.");

    for (std::size_t i = 0; i < setup.output_count(); ++i)
      setup.output(i, i == kValues ? value_type : type_);
  }

  void expand(Expansion& parts) const override {
    Operands in = split_operands(parts);
    const bool is_tiled = working_ == ElementType::Float32 && precision_ == working_ &&
                          !parts.has_output(kShownScores);

    // Attend extends a float32 cache as it reads it.
    const bool attend_joins =
        is_tiled && in[kPastKeys] != nullptr &&
        std::ranges::all_of(std::array{kKeys, kValues, kPastKeys, kPastValues},
                            [&](Operand i) { return in[i]->type == working_; });
    if (!attend_joins) {
      for (const auto& [fresh, past] : {std::pair{kKeys, kPastKeys}, {kValues, kPastValues}}) {
        if (in[past] != nullptr)
          in[fresh] = parts.add("Concat", {in[past], in[fresh]}, {{"axis", Index{2}}});
        parts.output(fresh, in[fresh]);
      }
      in[kPastValues] = nullptr;
    }
    for (const Operand i : {kQueries, kKeys, kValues}) in[i] = parts.cast(in[i], working_);

    Attributes attributes = inherited_attributes(parts.node());
    Edge* result = is_tiled ? attend_by_tiles(parts, in, std::move(attributes))
                            : attend_at_once(parts, in, std::move(attributes));
    if (!has_rank_four(parts.input(kQueries)))
      result = parts.add_internal("JoinHeads", {result, parts.input(kQueries)})[0];
    parts.output(0, parts.cast(result, type_));
  }

 private:
  // The keys and the values are also outputs of these numbers.
  enum Operand : std::size_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kLengths };
  using Operands = std::array<Edge*, kLengths + 1>;
  static constexpr std::size_t kShownScores = 3;

  /// What Attend and MaskScores are told.
  static Attributes inherited_attributes(const Node& node) {
    Attributes attributes{{"standard", Index{1}}, {"pads_mask", Index{node.opset >= 24 ? 1 : 0}}};
    for (const char* name :
         {"scale", "softcap", "is_causal", "left_window_size", "right_window_size"}) {
      const auto entry = node.attributes.entries().find(name);
      if (entry != node.attributes.entries().end()) attributes.set(name, entry->second);
    }
    return attributes;
  }

  [[nodiscard]] Operands split_operands(Expansion& parts) const {
    const auto query_heads = parts.node().attributes.get<Index>("q_num_heads", 0);
    const auto shared_heads = parts.node().attributes.get<Index>("kv_num_heads", 0);
    Edge* const mask = parts.input(kMask);
    return {split_heads(parts, parts.input(kQueries), query_heads),
            split_heads(parts, parts.input(kKeys), shared_heads),
            split_heads(parts, parts.input(kValues), shared_heads),
            mask == nullptr || mask->type == ElementType::Bool ? mask : parts.cast(mask, working_),
            split_heads(parts, parts.input(kPastKeys)),
            split_heads(parts, parts.input(kPastValues)),
            parts.input(kLengths)};
  }

  static Edge* attend_by_tiles(Expansion& parts, const Operands& in, Attributes attributes) {
    const bool selects = in[kMask] != nullptr && in[kMask]->type == ElementType::Bool;
    const bool joins = in[kPastValues] != nullptr;
    const std::vector<Edge*> results = parts.add_internal(
        "Attend",
        {in[kQueries], in[kKeys], in[kValues], selects ? nullptr : in[kMask],
         selects ? in[kMask] : nullptr, in[kPastKeys], in[kPastValues], in[kLengths]},
        std::move(attributes), joins ? 3 : 1);
    for (std::size_t i = 1; i < results.size(); ++i) parts.output(i, results[i]);
    return results[0];
  }

  Edge* attend_at_once(Expansion& parts, const Operands& in, Attributes attributes) const {
    Edge* const raw = scaled_scores(parts, in[kQueries], in[kKeys]);
    Edge* capped = raw;
    if (softcap_ > 0) {
      Edge* const cap = parts.scalar(softcap_, working_);
      capped = parts.add("Mul", {parts.add("Tanh", {parts.add("Div", {raw, cap})}), cap});
    }
    Edge* const masked = parts.add_internal(
        "MaskScores", {capped, in[kMask], in[kLengths], in[kPastKeys]}, std::move(attributes))[0];

    Edge* const sees_nothing =
        parts.add("Equal", {parts.add("ReduceMax", {masked, parts.integers({-1})}),
                            parts.scalar(-std::numeric_limits<double>::infinity(), working_)});
    Edge* const softmax =
        parts.cast(parts.add("Softmax", {parts.cast(masked, precision_)}), working_);
    Edge* const weights = parts.add("Where", {sees_nothing, parts.scalar(0, working_), softmax});

    const std::array stages{raw, capped, masked, weights};
    if (parts.has_output(kShownScores))
      parts.output(kShownScores, parts.cast(stages[shown_stage_], type_));
    return parts.add("MatMul", {weights, repeat_heads(parts, in[kValues], in[kQueries])});
  }

  ElementType type_;
  ElementType working_;
  ElementType precision_;  // of the softmax
  float softcap_;
  Index shown_stage_;
};

class FlexAttention final : public CompositeOperator {
 public:
  explicit FlexAttention(Setup& setup)
      : type_(setup.common_type(0, 3, kAnyFloats)),
        precision_(setup.type_attribute("softmax_precision", kAnyFloats, working_type(type_))) {
    setup.output(0, type_);
  }

  void expand(Expansion& parts) const override {
    const auto operand = [&](std::size_t i) {
      return parts.cast(split_heads(parts, parts.input(i)), working_type(type_));
    };
    Edge* const queries = operand(0);
    Edge* const keys = operand(1);
    Edge* const values = operand(2);

    if (parts.node().bodies().empty()) {
      parts.output(
          0, parts.cast(parts.add("Attention", {queries, keys, values}, parts.node().attributes),
                        type_));
      return;
    }

    Edge* const scores = parts.cast(scaled_scores(parts, queries, keys), precision_);
    Edge* const softmax = parts.add("Softmax", {modified(parts, "score_mod", scores)});
    Edge* const weights = parts.cast(modified(parts, "prob_mod", softmax), values->type);
    Edge* const result = parts.add("MatMul", {weights, repeat_heads(parts, values, queries)});
    parts.output(0, parts.cast(result, type_));
  }

 private:
  static Edge* modified(Expansion& parts, std::string_view name, Edge* edge) {
    const auto* const body = parts.node().attributes.find<Body>(name);
    if (body == nullptr) return edge;

    const std::vector<Edge*> results = parts.call(**body, {edge});
    const auto is_alike = [&](const Edge* result) {
      return result->value_type() == edge->value_type() &&
             (!result->shape || !edge->shape || !shapes_differ(*result->shape, *edge->shape));
    };
    if (results.size() != 1 || !is_alike(results[0])) {
      fail(ErrorCode::InvalidGraph,
           "needs {} to give one tensor, of the type and shape that it takes.", name);
    }
    return results[0];
  }

  ElementType type_;
  ElementType precision_;  // of the softmax and the bodies
};

}  // namespace

std::unique_ptr<Operator> make_attention(Setup& setup) { return make<Attention>(setup); }
std::unique_ptr<Operator> make_flex_attention(Setup& setup) { return make<FlexAttention>(setup); }

}  // namespace redshank::ops
