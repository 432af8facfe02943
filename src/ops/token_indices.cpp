#include "ops/token_indices.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace redshank::ops {
namespace {

/// Each input gives the output of its number.
enum Operand : std::size_t { kWords, kSegments, kPositions, kMask, kOperandCount };

class IndexTokens final : public Operator {
 public:
  explicit IndexTokens(Setup& setup) {
    for (std::size_t i = 0; i < kOperandCount; ++i) setup.output(i, ElementType::Int32);
  }

  void infer(Inference& in) const override {
    in.require_rank(kWords, 2);
    const Shape& shape = in.shape(kWords);
    for (const std::size_t i : {kSegments, kMask}) in.require_shape(i, shape);

    Shape positions{1, shape[1]};
    if (in.has_input(kPositions)) {
      in.require_rank(kPositions, 2);
      positions[0] = in.shape(kPositions)[0];
      in.require_shape(kPositions, differ(positions[0], 1) ? shape : positions);
    }

    for (const std::size_t i : {kWords, kSegments}) in.output(i, shape);
    in.output(kPositions, positions);
    in.output(kMask, {shape[0]});
  }

  Step bind(Binding& binding) const override {
    Extents sizes;
    for (std::size_t i = 0; i < kOperandCount; ++i) {
      if (binding.has_input(i)) binding.dense_input(i);
      sizes.push_back(binding.dense_output(i).size());
    }

    return [sizes, tokens = binding.input_shape(kWords)[1]](const Call& call) {
      const auto output = [&](std::size_t i) {
        return std::span(call.output<std::int32_t>(i), sizes[i]);
      };
      copy_ids(call.input<std::int32_t>(kWords), output(kWords), "input_ids");
      copy_ids(call.input<std::int32_t>(kSegments), output(kSegments), "segment_ids");
      if (const auto* const positions = call.input<std::int32_t>(kPositions)) {
        copy_ids(positions, output(kPositions), "position_ids");
      } else {
        std::iota(output(kPositions).begin(), output(kPositions).end(), 0);
      }
      count_ones(call.input<std::int32_t>(kMask), tokens, output(kMask));
    };
  }

 private:
  static void copy_ids(const std::int32_t* from, std::span<std::int32_t> to,
                       std::string_view name) {
    for (std::int32_t& id : to) {
      id = from != nullptr ? *from++ : 0;
      if (id < 0) fail(ErrorCode::InvalidArgument, "has the negative id {} in {}.", id, name);
    }
  }

  static void count_ones(const std::int32_t* mask, Index tokens, std::span<std::int32_t> counts) {
    std::ranges::fill(counts, 0);
    if (mask == nullptr) return;
    for (std::int32_t& count : counts) {
      count = static_cast<std::int32_t>(std::count(mask, mask + tokens, 1));
      mask += tokens;
    }
  }
};

}  // namespace

TokenIndices add_token_indices(Expansion& parts, const TokenIds& given, Edge* mask) {
  const std::vector<Edge*> results = parts.add_internal(
      "TokenIndices", {given.words, given.segments, given.positions, mask}, {}, kOperandCount);
  return {{results[kWords], results[kSegments], results[kPositions]}, results[kMask]};
}

std::unique_ptr<Operator> make_token_indices(Setup& setup) { return make<IndexTokens>(setup); }

}  // namespace redshank::ops
