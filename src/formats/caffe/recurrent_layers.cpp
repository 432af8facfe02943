// Recurrent layers. They are unrolled, as in Caffe, since their second bottom may start a new
// sequence at any step.

#include "formats/caffe/layer.h"

namespace redshank::formats::caffe {
namespace {

constexpr Index kMostSteps = 4096;

/// What both kinds share. Sequences are (steps, streams, features).
class Unrolling {
 public:
  Unrolling(const Layer& layer, Index gates, std::size_t states)
      : layer_(layer), width_(layer.settings.integer("num_output")) {
    const Terms& bottoms = layer.bottoms;
    const std::size_t given = layer.settings.flag("expose_hidden") ? states : 0;
    if (bottoms.size() != 2 + given && bottoms.size() != 3 + given)
      fail(ErrorCode::InvalidGraph, "needs {} or {} bottoms.", 2 + given, 3 + given);
    if (steps() < 1 || steps() > kMostSteps || bottoms[1].size(0) != steps())
      fail(ErrorCode::InvalidGraph, "needs its first two bottoms to have the same 1 to {} steps.",
           kMostSteps);

    const Term x = flatten_from(bottoms[0], 2);
    const Term weights = next_blob({gates * width_, x.size(2)});
    driven_ = dense(x, weights, next_blob({gates * width_}));
    if (bottoms.size() == 3 + given) {
      const Term fixed = flatten_from(bottoms[2], 1);
      driven_ = driven_ + dense(fixed, next_blob({gates * width_, fixed.size(1)}), {});
    }
    feedback_ = next_blob({gates * width_, width_});

    const Term zeros =
        x.like(0).apply("Expand", {concat({x.list({1}), x.sizes(1, 2), x.list({width_})}, 0)});
    state = given > 0 ? Terms(bottoms.end() - static_cast<Index>(given), bottoms.end())
                      : Terms(states, zeros);
  }

  [[nodiscard]] Index steps() const { return layer_.bottoms[0].size(0); }
  [[nodiscard]] Index width() const { return width_; }

  Term next_blob(const Integers& shape) { return layer_.blob(blobs_++, shape); }

  /// State i, or zero where a sequence starts.
  [[nodiscard]] Term carried(std::size_t i, Index step) const {
    return state[i] * layer_.bottoms[1].slice(0, step, step + 1).reshape(Integers{1, -1, 1});
  }

  [[nodiscard]] Term gates_at(Index step) const {
    return driven_.slice(0, step, step + 1) + dense(carried(0, step), feedback_, {});
  }

  /// The layer's tops.
  [[nodiscard]] Terms with_state(Term sequence) const {
    Terms tops{sequence};
    if (layer_.settings.flag("expose_hidden")) tops.insert(tops.end(), state.begin(), state.end());
    return tops;
  }

  Terms state;

 private:
  const Layer& layer_;
  Index width_;
  std::size_t blobs_ = 0;
  Term driven_;
  Term feedback_;
};

Terms lstm(const Layer& layer) {
  Unrolling loop(layer, 4, 2);
  Terms hidden;
  for (Index step = 0; step < loop.steps(); ++step) {
    const Terms gates =
        split_evenly(loop.gates_at(step), 2, 4);  // input, forget, output, candidate
    const Term cell = gates[1].apply("Sigmoid") * loop.carried(1, step) +
                      gates[0].apply("Sigmoid") * gates[3].apply("Tanh");
    hidden.push_back(gates[2].apply("Sigmoid") * cell.apply("Tanh"));
    loop.state = {hidden.back(), cell};
  }
  return loop.with_state(concat(hidden, 0));
}

Terms rnn(const Layer& layer) {
  Unrolling loop(layer, 1, 1);
  Terms hidden;
  for (Index step = 0; step < loop.steps(); ++step) {
    hidden.push_back(loop.gates_at(step).apply("Tanh"));
    loop.state = {hidden.back()};
  }
  const Term weights = loop.next_blob({loop.width(), loop.width()});
  return loop.with_state(
      dense(concat(hidden, 0), weights, loop.next_blob({loop.width()})).apply("Tanh"));
}

constexpr std::string_view kSettings = "recurrent_param debug_info expose_hidden num_output";

constexpr LayerType kLayers[] = {{"LSTM", lstm, kSettings, 2, 5}, {"RNN", rnn, kSettings, 2, 4}};

}  // namespace

std::span<const LayerType> recurrent_layers() { return kLayers; }

}  // namespace redshank::formats::caffe
