#include "ops/summed_normalization.h"

#include "ops/composite.h"
#include "ops/token_indices.h"

namespace redshank::ops {
namespace {

float read_epsilon(const Setup& setup) { return setup.attributes().get<float>("epsilon", 1e-12F); }

/// Without `centre`, SkipSimplifiedLayerNormalization, which has no beta and a mean of zero.
class SkipLayerNormalization final : public CompositeOperator {
 public:
  // Narrow types are left to the parts, as the statistics stay float32 and the sum does not.
  SkipLayerNormalization(Setup& setup, bool centre)
      : centre_(centre), epsilon_(read_epsilon(setup)) {
    const ElementType type = setup.common_type(kInput, kBias + 1, kAnyFloats);
    for (const std::size_t i : {kNormalized, kSum}) setup.output(i, type);
    for (const std::size_t i : {kMean, kInverseDeviation}) setup.output(i, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    in.require_rank(kInput, 2, 3);
    in.require_rank(kSkip, 2, in.rank(kInput));
    const Shape& shape = in.shape(kInput);

    // The members of the batch may share one skip.
    Shape skip(shape.slice(shape.size() - in.rank(kSkip)));
    if (skip.size() == 3 && !differ(in.shape(kSkip)[0], 1)) skip[0] = 1;
    in.require_shape(kSkip, skip);
    for (const std::size_t i : {kGamma, kBeta, kBias}) in.require_shape(i, {shape.back()});
  }

  void expand(Expansion& parts) const override {
    // In this order, both terms join the epilogue of a product that makes the input.
    Edge* sum = parts.input(kInput);
    for (const std::size_t term : {centre_ ? kBias : kBeta, kSkip}) {
      if (parts.input(term) != nullptr) sum = parts.add("Add", {sum, parts.input(term)});
    }
    parts.output(kSum, sum);

    const bool gives_statistics = parts.has_output(kMean) || parts.has_output(kInverseDeviation);
    centre_ ? standardize(parts, sum, gives_statistics) : rescale(parts, sum, gives_statistics);
  }

 private:
  // Without a beta, the bias takes its place.
  enum Input : std::size_t { kInput, kSkip, kGamma, kBeta, kBias };
  enum Output : std::size_t { kNormalized, kMean, kInverseDeviation, kSum };

  void standardize(Expansion& parts, Edge* sum, bool gives_statistics) const {
    const std::vector<Edge*> results =
        parts.add({.op_type = "LayerNormalization",
                   .attributes = {{"epsilon", epsilon_}},
                   .inputs = {sum, parts.input(kGamma), parts.input(kBeta)}},
                  gives_statistics ? 3 : 1);
    for (std::size_t i = 0; i < results.size(); ++i) parts.output(i, results[i]);
  }

  void rescale(Expansion& parts, Edge* sum, bool gives_statistics) const {
    const std::vector<Edge*> results = parts.add({.op_type = "SimplifiedLayerNormalization",
                                                  .attributes = {{"epsilon", epsilon_}},
                                                  .inputs = {sum, parts.input(kGamma)}},
                                                 gives_statistics ? 2 : 1);
    parts.output(kNormalized, results[0]);
    if (!gives_statistics) return;
    parts.output(kMean, parts.add("ConstantOfShape", {parts.add("Shape", {results[1]})}));
    parts.output(kInverseDeviation, results[1]);
  }

  bool centre_;
  float epsilon_;
};

class EmbedLayerNormalization final : public CompositeOperator {
 public:
  explicit EmbedLayerNormalization(Setup& setup) : epsilon_(read_epsilon(setup)) {
    setup.require_inputs({kWords, kPositions, kGamma, kBeta});
    if (setup.has_input(kSegmentIds) != setup.has_input(kSegments))
      fail(ErrorCode::InvalidGraph, "needs both segment_ids and segment_embedding, or neither.");
    setup.check_types({kWordIds, kSegmentIds, kMask, kPositionIds}, ElementType::Int32);

    const ElementType type = setup.common_type(kWords, kMask, kFloats);
    for (const std::size_t i : {kNormalized, kSum}) setup.output(i, type);
    setup.output(kLengths, ElementType::Int32);
  }

  void infer(Inference& in) const override {
    in.require_rank(kWords, 2);
    const Dim width = in.shape(kWords)[1];
    for (const std::size_t i : {kPositions, kSegments})
      in.require_shape(i, {Dim::unknown(), width});
    for (const std::size_t i : {kGamma, kBeta}) in.require_shape(i, {width});
  }

  void expand(Expansion& parts) const override {
    const TokenIndices indices = add_token_indices(parts,
                                                   {.words = parts.input(kWordIds),
                                                    .segments = parts.input(kSegmentIds),
                                                    .positions = parts.input(kPositionIds)},
                                                   parts.input(kMask));
    const auto rows = [&](Input table, Edge* ids) {
      return parts.add("Gather", {parts.input(table), ids});
    };

    Edge* sum = parts.add(
        "Add", {rows(kWords, indices.ids.words), rows(kPositions, indices.ids.positions)});
    if (parts.input(kSegments) != nullptr)
      sum = parts.add("Add", {sum, rows(kSegments, indices.ids.segments)});

    parts.output(kNormalized,
                 parts.add("LayerNormalization", {sum, parts.input(kGamma), parts.input(kBeta)},
                           {{"epsilon", epsilon_}}));
    parts.output(kLengths, indices.lengths);
    parts.output(kSum, sum);
  }

 private:
  enum Input : std::size_t {
    kWordIds,
    kSegmentIds,
    kWords,
    kPositions,
    kSegments,
    kGamma,
    kBeta,
    kMask,
    kPositionIds
  };
  enum Output : std::size_t { kNormalized, kLengths, kSum };

  float epsilon_;
};

}  // namespace

std::unique_ptr<Operator> make_skip_layer_normalization(Setup& setup) {
  return make<SkipLayerNormalization, true>(setup);
}

std::unique_ptr<Operator> make_skip_simplified_layer_normalization(Setup& setup) {
  return make<SkipLayerNormalization, false>(setup);
}

std::unique_ptr<Operator> make_embed_layer_normalization(Setup& setup) {
  return make<EmbedLayerNormalization>(setup);
}

}  // namespace redshank::ops
