// LSTM and GRU.

#include "compute/recurrent.h"

#include <algorithm>

#include "compute/weight_store.h"
#include "ops/pointwise.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Cell;
using compute::Recurrence;
using compute::RecurrentShape;

enum Input : std::size_t { kX, kW, kR, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };
enum Output : std::size_t { kY, kFinalHidden, kFinalCell };

/// The activations of every direction in turn. Each takes its parameters from the lists, if it has
/// any.
std::vector<kernels::Unary> read_activations(const Attributes& attributes, const Strings& defaults,
                                             std::size_t directions) {
  auto names = attributes.get<Strings>("activations", {});
  if (names.empty()) {
    for (std::size_t i = 0; i < directions; ++i)
      names.insert(names.end(), defaults.begin(), defaults.end());
  }
  if (names.size() != directions * defaults.size()) {
    fail(ErrorCode::InvalidGraph, "has {} activations, but needs {}.", names.size(),
         directions * defaults.size());
  }

  const auto alphas = attributes.get<Floats>("activation_alpha", {});
  const auto betas = attributes.get<Floats>("activation_beta", {});
  auto alpha = alphas.begin();
  auto beta = betas.begin();

  std::vector<kernels::Unary> activations;
  for (const std::string& name : names) {
    std::optional<kernels::Unary> function = activation_named(name);
    if (!function)
      fail(ErrorCode::NotImplemented, "is not implemented for the activation '{}'.", name);
    if ((name == "LeakyRelu" || name == "Elu" || name == "HardSigmoid") && alpha != alphas.end()) {
      function->alpha = *alpha++;
    }
    if (name == "HardSigmoid" && beta != betas.end()) function->beta = *beta++;
    activations.push_back(*function);
  }
  return activations;
}

class Recurrent final : public Operator {
 public:
  Recurrent(Setup& setup, Cell cell)
      : cell_(cell), batch_first_(setup.attributes().flag("layout")) {
    const Attributes& attributes = setup.attributes();
    if (cell_ == Cell::Gru && attributes.flag("linear_before_reset")) cell_ = Cell::GruResetAfter;
    if (const auto* size = attributes.find<Index>("hidden_size")) hidden_size_ = *size;

    const auto direction = attributes.get<std::string>("direction", "forward");
    if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
      fail(ErrorCode::InvalidGraph, "has the unknown direction '{}'.", direction);
    }
    directions_.resize(direction == "bidirectional" ? 2 : 1);
    directions_.back().reverse = direction != "forward";

    const Strings defaults =
        cell_ == Cell::Lstm ? Strings{"Sigmoid", "Tanh", "Tanh"} : Strings{"Sigmoid", "Tanh"};
    const std::vector<kernels::Unary> activations =
        read_activations(attributes, defaults, directions_.size());
    auto next = activations.begin();
    for (Recurrence::Options& options : directions_) {
      next = std::ranges::copy_n(next, std::ssize(defaults), options.activations.begin()).in;
      if (const auto* clip = attributes.find<float>("clip")) options.clip = *clip;
      options.coupled_forget = attributes.flag("input_forget");
    }

    for (std::size_t i = 0; i < setup.input_count(); ++i) {
      if (setup.has_input(i))
        setup.type(i, i == kLengths ? ElementType::Int32 : ElementType::Float32);
    }
    for (std::size_t i = 0; i < setup.output_count(); ++i) setup.output(i, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    for (const std::size_t i : {kX, kW, kR}) in.require_rank(i, 3);
    const Dim steps = in.shape(kX)[batch_first_ ? 1 : 0];
    const Dim batch = in.shape(kX)[batch_first_ ? 0 : 1];
    const Dim hidden = hidden_size_ ? Dim(*hidden_size_) : in.shape(kR)[2];
    const Dim directions = std::ssize(directions_);
    const Dim gates = hidden * RecurrentShape{cell_}.gates();
    const Shape state =
        batch_first_ ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};

    in.require_shape(kW, {directions, gates, in.shape(kX)[2]});
    in.require_shape(kR, {directions, gates, hidden});
    in.require_shape(kBias, {directions, gates * 2});
    in.require_shape(kLengths, {batch});
    in.require_shape(kInitialHidden, state);
    in.require_shape(kInitialCell, state);
    in.require_shape(kPeepholes, {directions, hidden * 3});

    in.output(kY, batch_first_ ? Shape{batch, steps, directions, hidden}
                               : Shape{steps, directions, batch, hidden});
    in.output(kFinalHidden, state);
    in.output(kFinalCell, state);
  }

  void prepare(Preparation& preparation) override {
    const Node& node = preparation.node;
    const bool checked =
        std::ranges::all_of(node.inputs, [](const Edge* e) { return e == nullptr || e->shape; });
    if (!checked || !node.inputs[kW]->constant || !node.inputs[kR]->constant) return;

    const Tensor w = preparation.take(kW);
    const Tensor r = preparation.take(kR);
    const RecurrentShape shape{cell_, w.shape()[2], r.shape()[2]};
    packed_ = preparation.store.get(
        text("recurrent {} {} {}", static_cast<int>(cell_), preparation.key(kW),
             preparation.key(kR)),
        shape.packed_bytes() * directions_.size(),
        [&](std::byte* packed) { pack(shape, w, r, packed, preparation.crew); });
  }

  Step bind(Binding& binding) const override {
    const AxisOrder by_step = batch_first_ ? AxisOrder{1, 0, 2} : AxisOrder{0, 1, 2};
    const Extents input = binding.dense_input(kX, by_step).permuted(by_step).shape;
    const RecurrentShape shape{cell_, input[2], binding.input_shape(kR)[2]};
    for (const std::size_t i : {kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes}) {
      if (binding.has_input(i)) binding.dense_input(i);
    }
    for (const std::size_t i : {kY, kFinalHidden, kFinalCell}) {
      if (binding.has_output(i)) binding.dense_output(i);
    }

    const Recurrence recurrence(shape, input[0], input[1], binding.threads());
    const Index packed_bytes =
        packed_ != nullptr ? 0 : shape.packed_bytes() * std::ssize(directions_);
    binding.scratch(packed_bytes + recurrence.scratch_bytes());
    binding.describe("input gemm hoisted",
                     recurrence.flops() * static_cast<double>(directions_.size()));

    return [=, this, w = binding.input(kW), r = binding.input(kR)](const Call& call) {
      auto* const scratch = static_cast<std::byte*>(call.scratch);
      if (packed_ == nullptr) {
        pack(shape, Tensor::borrow(ElementType::Float32, w.shape, call.inputs[kW], w.strides),
             Tensor::borrow(ElementType::Float32, r.shape, call.inputs[kR], r.strides), scratch,
             call.crew);
      }
      check_lengths(call.input<std::int32_t>(kLengths), input[0], input[1]);

      for (Index d = 0; d < std::ssize(directions_); ++d) {
        Recurrence::Operands operands = locate(call, shape, input[0], input[1], d);
        operands.weights = (packed_ != nullptr ? packed_ : scratch) + d * shape.packed_bytes();
        recurrence(directions_[d], operands, scratch + packed_bytes, call.crew);
      }
    };
  }

 private:
  void pack(const RecurrentShape& shape, const Tensor& w, const Tensor& r, std::byte* packed,
            Crew& crew) const {
    for (Index d = 0; d < std::ssize(directions_); ++d) {
      const auto matrix = [&](const Tensor& all) {
        return view_of(all, {Extents(all.shape().subspan(1)), Extents(all.strides().subspan(1))},
                       d * all.strides()[0]);
      };
      compute::pack_recurrent(shape, matrix(w), matrix(r), packed + d * shape.packed_bytes(), crew);
    }
  }

  static void check_lengths(const std::int32_t* lengths, Index steps, Index batch) {
    for (Index i = 0; lengths != nullptr && i < batch; ++i) {
      if (lengths[i] < 0 || lengths[i] > steps) {
        fail(ErrorCode::InvalidArgument, "has a sequence length of {}, but only {} steps.",
             lengths[i], steps);
      }
    }
  }

  /// The operands of one direction, but for the weights.
  [[nodiscard]] Recurrence::Operands locate(const Call& call, const RecurrentShape& shape,
                                            Index steps, Index batch, Index direction) const {
    const Index hidden = shape.hidden_size;
    const Index all_directions = std::ssize(directions_) * hidden;
    const Index direction_stride = batch_first_ ? hidden : batch * hidden;
    const Index batch_stride = batch_first_ ? all_directions : hidden;
    const auto of = [&](auto* data, Index stride) {
      return data != nullptr ? data + direction * stride : nullptr;
    };

    return {
        .input = call.input<float>(kX),
        .weights = nullptr,
        .bias = of(call.input<float>(kBias), 2 * shape.gates() * hidden),
        .peepholes = of(call.input<float>(kPeepholes), 3 * hidden),
        .lengths = call.input<std::int32_t>(kLengths),
        .initial_hidden = {of(call.input<float>(kInitialHidden), direction_stride), batch_stride},
        .initial_cell = {of(call.input<float>(kInitialCell), direction_stride), batch_stride},
        .output = {of(call.output<float>(kY), direction_stride),
                   batch_first_ ? all_directions : batch * all_directions,
                   batch_first_ ? steps * all_directions : hidden},
        .final_hidden = {of(call.output<float>(kFinalHidden), direction_stride), batch_stride},
        .final_cell = {of(call.output<float>(kFinalCell), direction_stride), batch_stride}};
  }

  Cell cell_;
  bool batch_first_;
  std::optional<Index> hidden_size_;
  std::vector<Recurrence::Options> directions_;
  const std::byte* packed_ = nullptr;
};

constexpr Definition kOperators[] = {
    {.name = "GRU",
     .make = make<Recurrent, Cell::Gru>,
     .inputs = {3, 6},
     .outputs = {0, 2},
     .since = 7},
    {.name = "LSTM",
     .make = make<Recurrent, Cell::Lstm>,
     .inputs = {3, 8},
     .outputs = {0, 3},
     .since = 7},
};

}  // namespace

std::span<const Definition> recurrent_operators() { return kOperators; }

}  // namespace redshank::ops
