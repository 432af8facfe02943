#include "ops/linear_attention.h"

#include <algorithm>
#include <cmath>

#include "compute/linear_attention.h"
#include "ops/composite.h"
#include "ops/heads.h"

namespace redshank::ops {
namespace {

enum Input : std::size_t { kQueries, kKeys, kValues, kPast, kDecays, kBetas };
enum Output : std::size_t { kOutput, kPresent, kHistory };

class LinearAttention final : public Operator {
 public:
  explicit LinearAttention(Setup& setup)
      : query_heads_(setup.attributes().get<Index>("q_num_heads")),
        key_heads_(setup.attributes().get<Index>("kv_num_heads")),
        state_heads_(setup.attributes().get<Index>("v_num_heads", 0)),
        scale_(setup.attributes().get<float>("scale", 0)) {
    if (key_heads_ < 1 || query_heads_ < 1 || state_heads_ < 0 || query_heads_ % key_heads_ != 0 ||
        (state_heads_ > 0 && (query_heads_ != key_heads_ || state_heads_ % key_heads_ != 0))) {
      fail(ErrorCode::InvalidGraph,
           "cannot group q_num_heads {}, kv_num_heads {} and v_num_heads {}.", query_heads_,
           key_heads_, state_heads_);
    }
    if (state_heads_ == 0) state_heads_ = key_heads_;

    enum class Rule { GatedDelta, Gated, Delta, Linear };
    const auto rule =
        static_cast<Rule>(setup.choice("update_rule", {"gated_delta", "gated", "delta", "linear"}));
    const auto check = [&](std::size_t i, std::string_view name, Rule alone) {
      const bool is_needed = rule == Rule::GatedDelta || rule == alone;
      if (setup.has_input(i) == is_needed) return;
      fail(ErrorCode::InvalidGraph, "{} {} with its update_rule.", is_needed ? "needs" : "takes no",
           name);
    };
    check(kDecays, "decay", Rule::Gated);
    check(kBetas, "beta", Rule::Delta);

    for (std::size_t i = 0; i < setup.output_count(); ++i) setup.output(i, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    for (const std::size_t i : {kQueries, kValues}) in.require_rank(i, 3);
    const Dim batch = in.shape(kQueries)[0];
    const Dim tokens = in.shape(kQueries)[1];
    const Dim key_width = head_width(in, kQueries, query_heads_);
    const Dim value_width = head_width(in, kValues, state_heads_);
    if (key_width == 0 || value_width == 0)
      fail(ErrorCode::InvalidArgument, "has empty heads in {} or {}.", in.describe(kQueries),
           in.describe(kValues));

    // A gate has one value for each head, or else `other` in all.
    const auto require_gate = [&](std::size_t i, Dim other) {
      if (!in.has_input(i)) return;
      in.require_rank(i, 3);
      in.require_shape(i, {batch, tokens, differ(in.shape(i)[2], other) ? state_heads_ : other});
    };
    require_gate(kDecays, key_width * state_heads_);
    require_gate(kBetas, 1);

    const Shape state{batch, state_heads_, key_width, value_width};
    in.require_shape(kKeys, {batch, tokens, key_width * key_heads_});
    in.require_shape(kValues, {batch, tokens, value_width * state_heads_});
    in.require_shape(kPast, state);

    in.output(kOutput, {batch, tokens, value_width * std::max(query_heads_, state_heads_)});
    in.output(kPresent, state);
    in.output(kHistory, {batch, tokens, state_heads_, key_width, value_width});
  }

  Step bind(Binding& binding) const override {
    binding.dense_inputs({kQueries, kKeys, kValues, kPast, kDecays, kBetas});
    binding.dense_outputs({kOutput, kPresent, kHistory});

    const Extents& state = binding.output_shape(kPresent);
    const auto gate_size = [&](std::size_t i) {
      return binding.has_input(i) ? binding.input_shape(i)[2] : 0;
    };
    const compute::LinearAttention attention{
        .batch = state[0],
        .tokens = binding.input_shape(kQueries)[1],
        .query_heads = query_heads_,
        .key_heads = key_heads_,
        .state_heads = state_heads_,
        .key_width = state[2],
        .value_width = state[3],
        .decay_width = gate_size(kDecays) / state_heads_,
        .beta_heads = gate_size(kBetas),
        .scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<float>(state[2]))};
    binding.scratch(checked_multiply(attention.seat_bytes(), binding.threads()));
    binding.describe("token by token", attention.flops());

    return [attention](const Call& call) {
      attention(
          {call.input<float>(kQueries), call.input<float>(kKeys), call.input<float>(kValues),
           call.input<float>(kPast), call.input<float>(kDecays), call.input<float>(kBetas),
           call.output<float>(kOutput), call.output<float>(kPresent), call.output<float>(kHistory)},
          call.scratch, call.crew);
    };
  }

 private:
  Index query_heads_;
  Index key_heads_;
  Index state_heads_;
  float scale_;
};

}  // namespace

std::unique_ptr<Operator> make_linear_attention(Setup& setup) {
  bool is_narrow = false;
  for (std::size_t i = 0; i < setup.input_count(); ++i) {
    if (setup.has_input(i))
      is_narrow |= setup.type(i, {ElementType::Float32, kNarrowFloats}) != ElementType::Float32;
  }
  if (!is_narrow) return make<LinearAttention>(setup);

  // The engine's own widening would not do, as the state has a type of its own.
  const ElementType state = setup.type(setup.has_input(kPast) ? kPast : kQueries);
  const ElementType types[] = {setup.type(kQueries), state, state};
  return make_promoted(setup, ElementType::Float32,
                       std::span(types, setup.has_output(kHistory) ? 3 : 2));
}

}  // namespace redshank::ops
