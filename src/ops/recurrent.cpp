// LSTM, GRU and RNN, and the eight-bit LSTM of com.microsoft.

#include "compute/recurrent.h"

#include <algorithm>

#include "base/spelling.h"
#include "compute/integer_lstm.h"
#include "compute/plain_recurrence.h"
#include "compute/weight_store.h"
#include "ops/microsoft.h"
#include "ops/pointwise.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Cell;
using compute::GateFunction;
using compute::Recurrence;
using compute::RecurrentShape;

enum Input : std::size_t { kX, kW, kR, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };
enum Output : std::size_t { kY, kFinalHidden, kFinalCell };

struct NamedFunction {
  std::string_view name;
  GateFunction function;  // with its default parameters
  int parameters;
};

constexpr NamedFunction kFunctions[] = {
    {"Affine", {GateFunction::Kind::Affine, 1, 0}, 2},
    {"Elu", {GateFunction::Kind::Elu, 1}, 1},
    {"HardSigmoid", {GateFunction::Kind::HardSigmoid, 0.2F, 0.5F}, 2},
    {"LeakyRelu", {GateFunction::Kind::LeakyRelu, 0.01F}, 1},
    {"Relu", {GateFunction::Kind::Relu}, 0},
    {"ScaledTanh", {GateFunction::Kind::ScaledTanh, 1, 1}, 2},
    {"Sigmoid", {GateFunction::Kind::Sigmoid}, 0},
    {"Softplus", {GateFunction::Kind::Softplus}, 0},
    {"Softsign", {GateFunction::Kind::Softsign}, 0},
    {"Tanh", {GateFunction::Kind::Tanh}, 0},
    {"ThresholdedRelu", {GateFunction::Kind::ThresholdedRelu, 1}, 1},
};

/// Exporters differ in how they capitalise the names.
const NamedFunction& find_function(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (const NamedFunction& named : kFunctions) {
    if (lower_case(named.name) == wanted) return named;
  }
  fail(ErrorCode::InvalidGraph, "has the unknown activation '{}'.", name);
}

Strings default_activations(Cell cell) {
  if (cell == Cell::Simple) return {"Tanh"};
  return cell == Cell::Lstm ? Strings{"Sigmoid", "Tanh", "Tanh"} : Strings{"Sigmoid", "Tanh"};
}

/// The activations of every direction in turn. Each takes its parameters from the lists, if it has
/// any.
std::vector<GateFunction> read_activations(const Attributes& attributes, const Strings& defaults,
                                           std::size_t directions) {
  auto names = attributes.get<Strings>("activations", {});
  if (names.empty()) {
    for (std::size_t i = 0; i < directions; ++i)
      names.insert(names.end(), defaults.begin(), defaults.end());
  }
  // An RNN's schema gives two by default, whatever its direction.
  if (defaults.size() == 1 && names.size() == 2) names.resize(directions);
  if (names.size() != directions * defaults.size()) {
    fail(ErrorCode::InvalidGraph, "has {} activations, but needs {}.", names.size(),
         directions * defaults.size());
  }

  const auto alphas = attributes.get<Floats>("activation_alpha", {});
  const auto betas = attributes.get<Floats>("activation_beta", {});
  auto alpha = alphas.begin();
  auto beta = betas.begin();

  std::vector<GateFunction> activations;
  for (const std::string& name : names) {
    const NamedFunction& named = find_function(name);
    GateFunction& function = activations.emplace_back(named.function);
    if (named.parameters >= 1 && alpha != alphas.end()) function.alpha = *alpha++;
    if (named.parameters >= 2 && beta != betas.end()) function.beta = *beta++;

    function.vectorised = activation_named(named.name);
    if (function.vectorised && named.parameters > 0)
      function.vectorised = {function.vectorised->kind, function.alpha, function.beta};
  }
  return activations;
}

/// All that the operators have in common but their weights.
class Recurrent : public Operator {
 protected:
  /// `gate_axis` is that of the weights' last two which holds the gates. The other is the depth.
  Recurrent(Setup& setup, Cell cell, ElementType type, std::size_t gate_axis)
      : cell_(cell),
        type_(type),
        gate_axis_(gate_axis),
        batch_first_(setup.attributes().flag("layout")) {
    const Attributes& attributes = setup.attributes();
    if (cell_ == Cell::Gru && attributes.flag("linear_before_reset")) cell_ = Cell::GruResetAfter;
    if (const auto* size = attributes.find<Index>("hidden_size")) hidden_size_ = *size;

    const std::size_t direction =
        setup.choice("direction", {"forward", "reverse", "bidirectional"});
    directions_.resize(direction == 2 ? 2 : 1);
    directions_.back().reverse = direction != 0;

    const auto* const clip = attributes.find<float>("clip");
    if (clip != nullptr && !(*clip >= 0))
      fail(ErrorCode::InvalidGraph, "has a clip of {}, but it must be 0 or more.", *clip);

    const Strings defaults = default_activations(cell_);
    const std::vector<GateFunction> activations =
        read_activations(attributes, defaults, directions_.size());
    auto next = activations.begin();
    for (Recurrence::Options& options : directions_) {
      next = std::ranges::copy_n(next, std::ssize(defaults), options.activations.begin()).in;
      if (clip != nullptr) options.clip = *clip;
      options.coupled_forget = attributes.flag("input_forget");
    }

    setup.check_types({kBias, kInitialHidden, kInitialCell, kPeepholes}, type_);
    setup.check_types({kLengths}, ElementType::Int32);
    for (std::size_t i = 0; i < setup.output_count(); ++i) setup.output(i, type_);
  }

  void infer(Inference& in) const override {
    for (const std::size_t i : {kX, kW, kR}) in.require_rank(i, 3);
    const Dim steps = in.shape(kX)[batch_first_ ? 1 : 0];
    const Dim batch = in.shape(kX)[batch_first_ ? 0 : 1];
    const Dim hidden = hidden_size_ ? Dim(*hidden_size_) : in.shape(kR)[depth_axis()];
    const Dim directions = std::ssize(directions_);
    const Dim gates = hidden * RecurrentShape{cell_}.gates();
    const Shape state =
        batch_first_ ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};

    for (const auto& [weights, depth] : {std::pair(kW, in.shape(kX)[2]), std::pair(kR, hidden)}) {
      Shape shape{directions, depth, depth};
      shape[gate_axis_] = gates;
      in.require_shape(weights, shape);
    }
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

  Step bind(Binding& binding) const override {
    const AxisOrder by_step = batch_first_ ? AxisOrder{1, 0, 2} : AxisOrder{0, 1, 2};
    const Extents input = binding.dense_input(kX, by_step).permuted(by_step).shape;
    const RecurrentShape shape{cell_, input[2], binding.input_shape(kR)[depth_axis()]};
    binding.dense_inputs({kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes});
    binding.dense_outputs({kY, kFinalHidden, kFinalCell});

    binding.describe(
        type_ == ElementType::Float32 ? "input gemm hoisted" : "plain",
        shape.flops() * static_cast<double>(input[0] * input[1] * std::ssize(directions_)));
    return bind_sizes(binding, shape, input[0], input[1]);
  }

  virtual Step bind_sizes(Binding& binding, const RecurrentShape& shape, Index steps,
                          Index batch) const = 0;

  [[nodiscard]] std::size_t depth_axis() const { return 3 - gate_axis_; }

  /// Whether the shape rule has run at compile, and these inputs are constants.
  static bool can_pack(const Node& node, std::initializer_list<std::size_t> inputs) {
    return std::ranges::all_of(node.inputs,
                               [](const Edge* e) { return e == nullptr || e->shape; }) &&
           std::ranges::all_of(inputs, [&](std::size_t i) { return !!node.inputs[i]->constant; });
  }

  /// One direction's part of W or R.
  static Tensor matrix_of(const Tensor& all, Index direction) {
    return view_of(all, {Extents(all.shape().subspan(1)), Extents(all.strides().subspan(1))},
                   direction * all.strides()[0]);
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
  template <typename T>
  [[nodiscard]] compute::RecurrentOperands<T> locate(const Call& call, const RecurrentShape& shape,
                                                     Index steps, Index batch,
                                                     Index direction) const {
    const Index hidden = shape.hidden_size;
    const Index all_directions = std::ssize(directions_) * hidden;
    const Index direction_stride = batch_first_ ? hidden : batch * hidden;
    const Index batch_stride = batch_first_ ? all_directions : hidden;
    const auto of = [&](auto* data, Index stride) {
      return data != nullptr ? data + direction * stride : nullptr;
    };

    return {.input = call.input<T>(kX),
            .bias = of(call.input<T>(kBias), 2 * shape.gates() * hidden),
            .peepholes = of(call.input<T>(kPeepholes), 3 * hidden),
            .lengths = call.input<std::int32_t>(kLengths),
            .initial_hidden = {of(call.input<T>(kInitialHidden), direction_stride), batch_stride},
            .initial_cell = {of(call.input<T>(kInitialCell), direction_stride), batch_stride},
            .output = {of(call.output<T>(kY), direction_stride),
                       batch_first_ ? all_directions : batch * all_directions,
                       batch_first_ ? steps * all_directions : hidden},
            .final_hidden = {of(call.output<T>(kFinalHidden), direction_stride), batch_stride},
            .final_cell = {of(call.output<T>(kFinalCell), direction_stride), batch_stride}};
  }

  Cell cell_;
  ElementType type_;
  std::size_t gate_axis_;
  bool batch_first_;
  std::optional<Index> hidden_size_;
  std::vector<Recurrence::Options> directions_;
};

class FloatRecurrent final : public Recurrent {
 public:
  FloatRecurrent(Setup& setup, Cell cell)
      : Recurrent(setup, cell, setup.common_type(kX, kBias, kFloats), 1) {}

  void prepare(Preparation& preparation) override {
    if (type_ != ElementType::Float32 || !can_pack(preparation.node, {kW, kR})) return;

    const Tensor w = preparation.take(kW);
    const Tensor r = preparation.take(kR);
    const RecurrentShape shape{cell_, w.shape()[2], r.shape()[2]};
    packed_ = preparation.store.get(
        text("recurrent {} {} {}", static_cast<int>(cell_), preparation.key(kW),
             preparation.key(kR)),
        shape.packed_bytes() * directions_.size(),
        [&](std::byte* packed) { pack(shape, w, r, packed, preparation.crew); });
  }

 private:
  Step bind_sizes(Binding& binding, const RecurrentShape& shape, Index steps,
                  Index batch) const override {
    return type_ == ElementType::Float32 ? bind_packed(binding, shape, steps, batch)
                                         : bind_plain(binding, shape, steps, batch);
  }

  Step bind_packed(Binding& binding, const RecurrentShape& shape, Index steps, Index batch) const {
    const Recurrence recurrence(shape, steps, batch, binding.threads());
    const Index packed_bytes =
        packed_ != nullptr ? 0 : shape.packed_bytes() * std::ssize(directions_);
    binding.scratch(packed_bytes + recurrence.scratch_bytes());

    return [=, this, w = binding.input(kW), r = binding.input(kR)](const Call& call) {
      auto* const scratch = static_cast<std::byte*>(call.scratch);
      if (packed_ == nullptr) {
        pack(shape, Tensor::borrow(ElementType::Float32, w.shape, call.inputs[kW], w.strides),
             Tensor::borrow(ElementType::Float32, r.shape, call.inputs[kR], r.strides), scratch,
             call.crew);
      }
      check_lengths(call.input<std::int32_t>(kLengths), steps, batch);

      for (Index d = 0; d < std::ssize(directions_); ++d) {
        recurrence(directions_[d], locate<float>(call, shape, steps, batch, d),
                   (packed_ != nullptr ? packed_ : scratch) + d * shape.packed_bytes(),
                   scratch + packed_bytes, call.crew);
      }
    };
  }

  Step bind_plain(Binding& binding, const RecurrentShape& shape, Index steps, Index batch) const {
    const Index w_size = binding.dense_input(kW).size() / std::ssize(directions_);
    const Index r_size = binding.dense_input(kR).size() / std::ssize(directions_);
    const compute::PlainRecurrence recurrence{shape, steps, batch};
    binding.scratch(recurrence.seat_bytes() * binding.threads());

    return [=, this](const Call& call) {
      check_lengths(call.input<std::int32_t>(kLengths), steps, batch);
      for (Index d = 0; d < std::ssize(directions_); ++d) {
        recurrence(directions_[d], locate<double>(call, shape, steps, batch, d),
                   call.input<double>(kW) + d * w_size, call.input<double>(kR) + d * r_size,
                   call.scratch, call.crew);
      }
    };
  }

  void pack(const RecurrentShape& shape, const Tensor& w, const Tensor& r, std::byte* packed,
            Crew& crew) const {
    for (Index d = 0; d < std::ssize(directions_); ++d) {
      compute::pack_recurrent(shape, matrix_of(w, d), matrix_of(r, d),
                              packed + d * shape.packed_bytes(), crew);
    }
  }

  const std::byte* packed_ = nullptr;
};

class DynamicQuantizeLSTM final : public Recurrent {
 public:
  explicit DynamicQuantizeLSTM(Setup& setup)
      : Recurrent(setup, Cell::Lstm, setup.type(kX, ElementType::Float32), 2) {
    setup.require_inputs({kWScale, kWZeroPoint, kRScale, kRZeroPoint});
    for (const auto& [codes, scale, zero_point] : kMatrices) {
      setup.type(scale, ElementType::Float32);
      setup.type(zero_point, setup.type(codes, kByteCodes));
    }
    for (const std::size_t i : kWeightInputs) types_[i] = setup.type(i);
  }

  void infer(Inference& in) const override {
    Recurrent::infer(in);
    for (const auto& [codes, scale, zero_point] : kMatrices) {
      const Shape& shape = in.shape(codes);
      for (const std::size_t i : {scale, zero_point})
        in.require_shape(i, in.rank(i) == 1 ? Shape{shape[0]} : Shape{shape[0], shape[2]});
    }
  }

  void prepare(Preparation& preparation) override {
    if (!can_pack(preparation.node, kWeightInputs)) return;
    packed_ = pack([&](std::size_t i) { return preparation.take(i); }, preparation.key,
                   preparation.store, preparation.crew);
  }

 private:
  using Products = compute::IntegerLstm::Products;

  enum : std::size_t { kWScale = kPeepholes + 1, kWZeroPoint, kRScale, kRZeroPoint };
  static constexpr std::array<std::size_t, 3> kMatrices[] = {{kW, kWScale, kWZeroPoint},
                                                             {kR, kRScale, kRZeroPoint}};
  static constexpr std::initializer_list<std::size_t> kWeightInputs{kW, kWScale, kWZeroPoint,
                                                                    kR, kRScale, kRZeroPoint};

  Step bind_sizes(Binding& binding, const RecurrentShape& shape, Index steps,
                  Index batch) const override {
    const Recurrence recurrence(shape, steps, batch, binding.threads());
    const Index own_bytes = round_up(recurrence.scratch_bytes(), kCacheLine);
    const Index room = products_bytes(packed_, steps, batch, binding.threads());
    binding.scratch(checked_add(own_bytes, room));

    const auto run = [=, this](const Call& call, std::span<const compute::IntegerLstm> weights,
                               std::byte* scratch) {
      check_lengths(call.input<std::int32_t>(kLengths), steps, batch);
      for (Index d = 0; d < std::ssize(directions_); ++d) {
        Products products(weights[d], steps, batch, call.crew.size());
        products.set_scratch(scratch);
        recurrence(directions_[d], locate<float>(call, shape, steps, batch, d), products,
                   call.scratch, call.crew);
      }
    };
    if (!packed_.empty()) {
      return [=, this](const Call& call) {
        run(call, packed_, static_cast<std::byte*>(call.scratch) + own_bytes);
      };
    }

    // Weights that are not constants are packed at every run.
    return [=, this,
            inputs = std::vector(binding.inputs.begin(), binding.inputs.end())](const Call& call) {
      const auto borrow = [&](std::size_t i) {
        return Tensor::borrow(types_[i], inputs[i].layout.shape, call.inputs[i],
                              inputs[i].layout.strides);
      };
      compute::WeightStore store;
      const auto weights =
          pack(borrow, [](std::size_t i) { return text("{}", i); }, store, call.crew);
      run(call, weights, Buffer(products_bytes(weights, steps, batch, call.crew.size())).data());
    };
  }

  static Index products_bytes(std::span<const compute::IntegerLstm> weights, Index steps,
                              Index batch, int threads) {
    Index bytes = 0;
    for (const compute::IntegerLstm& direction : weights)
      bytes = std::max(bytes, Products(direction, steps, batch, threads).scratch_bytes());
    return bytes;
  }

  /// A parameter's value for each of one direction's columns.
  template <typename T>
  static std::vector<T> for_columns(const Tensor& parameter, Index direction, Index columns) {
    const Index stride = parameter.shape().size() == 2 ? parameter.strides()[1] : 0;
    const SmallVector<double> values =
        read_numbers(view_of(parameter, {{columns}, {stride}}, direction * parameter.strides()[0]));
    return {values.begin(), values.end()};
  }

  std::vector<compute::IntegerLstm> pack(const std::function<Tensor(std::size_t)>& input,
                                         const std::function<std::string(std::size_t)>& key,
                                         compute::WeightStore& store, Crew& crew) const {
    std::array<Tensor, kRZeroPoint + 1> tensors;
    for (const std::size_t i : kWeightInputs) tensors[i] = input(i);
    const RecurrentShape shape{Cell::Lstm, tensors[kW].shape()[1], tensors[kR].shape()[1]};
    const Index columns = shape.gates() * shape.hidden_size;

    std::vector<compute::IntegerLstm> packed;
    for (Index d = 0; d < std::ssize(directions_); ++d) {
      const auto matrix = [&](const std::array<std::size_t, 3>& inputs) {
        const auto [codes, scale, zero_point] = inputs;
        return compute::IntegerLstm::Matrix{
            matrix_of(tensors[codes], d), for_columns<float>(tensors[scale], d, columns),
            for_columns<std::int32_t>(tensors[zero_point], d, columns),
            text("{} less {} direction {}", key(codes), key(zero_point), d)};
      };
      packed.emplace_back(shape, matrix(kMatrices[0]), matrix(kMatrices[1]), store, crew);
    }
    return packed;
  }

  std::array<ElementType, kRZeroPoint + 1> types_{};
  std::vector<compute::IntegerLstm> packed_;
};

constexpr std::string_view kNote =
    "A sequence of length zero ends in a state of zeros, as in ONNX Runtime. Float64 is not "
    "vectorised.";

constexpr Definition kOperators[] = {
    {.name = "DynamicQuantizeLSTM",
     .make = make<DynamicQuantizeLSTM>,
     .inputs = {3, 12},
     .outputs = {0, 3},
     .domain = kMicrosoftDomain,
     .widening = Widening::Never,
     .note = "The state is quantised over the whole batch at each place in time. ONNX Runtime "
             "takes each thread's share, and runs backwards from each sequence's own end, so it "
             "may round differently."},
    {.name = "GRU",
     .make = make<FloatRecurrent, Cell::Gru>,
     .inputs = {3, 6},
     .outputs = {0, 2},
     .since = 7,
     .note = kNote},
    {.name = "LSTM",
     .make = make<FloatRecurrent, Cell::Lstm>,
     .inputs = {3, 8},
     .outputs = {0, 3},
     .since = 7,
     .note = "As in ONNX Runtime, `clip` bounds the gates but not the cell state, and a sequence "
             "of length zero ends in states of zeros. Float64 is not vectorised."},
    {.name = "RNN",
     .make = make<FloatRecurrent, Cell::Simple>,
     .inputs = {3, 6},
     .outputs = {0, 2},
     .since = 7,
     .note = kNote},
};

}  // namespace

std::span<const Definition> recurrent_operators() { return kOperators; }

}  // namespace redshank::ops
