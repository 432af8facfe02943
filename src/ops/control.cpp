// Operators that run bodies. The passes have checked how many inputs and outputs those have, and
// work out the shapes of the node's outputs.

#include "ops/control.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/budget.h"
#include "base/require_memory.h"
#include "compute/copy.h"
#include "compute/join.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using Kind = Container::Kind;

/// The one element of an integer or boolean tensor.
Index single(const Value& value, std::string_view role) {
  const Tensor tensor = value.tensor();
  if (tensor.size() != 1) {
    fail(ErrorCode::InvalidArgument, "needs one element for its {}, not the shape {}.", role,
         to_string(tensor.shape()));
  }
  return read_integers(tensor)[0];
}

/// Throws unless two values that may stand for each other are of one type, but for being optional.
void require_alike(const Edge& a, const Edge& b) {
  if (a.value_type().present() == b.value_type().present()) return;
  fail(ErrorCode::InvalidGraph, "needs values of one type, but '{}' is {} and '{}' is {}.", a.name,
       to_string(a.value_type()), b.name, to_string(b.value_type()));
}

ElementType tensor_type(const Edge& edge) {
  if (edge.containers.empty()) return edge.type;
  fail(ErrorCode::InvalidGraph, "needs '{}' to be a tensor, not {}.", edge.name,
       to_string(edge.value_type()));
}

/// An output that stacks one result of each iteration.
class Stacked {
 public:
  /// `result` is the body's output. `whole` is the node's, if it has one, and has `outer` axes
  /// before those of the stack.
  Stacked(const Edge& result, const Edge* whole, Index axis, std::size_t outer = 0)
      : type_(tensor_type(result)), axis_(axis) {
    if (whole == nullptr || !whole->shape) return;
    empty_shape_.clear();
    for (const Dim dim : whole->shape->slice(outer))
      empty_shape_.push_back(dim.is_number() ? dim.number() : 0);
    empty_shape_[resolve_axis(axis, empty_shape_.size())] = 0;
  }

  [[nodiscard]] ElementType type() const { return type_; }

  [[nodiscard]] Tensor stack(std::span<const Value> results, Crew& crew) const {
    if (results.empty()) return Tensor::allocate(type_, empty_shape_);
    const std::size_t rank = results[0].tensor().shape().size();
    return compute::stack(results, resolve_axis(axis_, rank + 1), crew);
  }

 private:
  ElementType type_;
  Index axis_;
  Extents empty_shape_{0};  // after no iterations
};

class If final : public DataDependentOperator {
 public:
  explicit If(Setup& setup)
      : has_then_(setup.attributes().has("then_branch")),
        has_else_(setup.attributes().has("else_branch")),
        error_(setup.attributes().get<std::string>(kBranchError, "")) {
    setup.type(0, ElementType::Bool);
    const std::vector<Body> branches = setup.node().bodies();
    for (std::size_t i = 0; i < setup.output_count(); ++i) {
      const Edge& a = *branches.front()->outputs()[i];
      const Edge& b = *branches.back()->outputs()[i];
      require_alike(a, b);
      setup.output(i, (a.value_type().is(Kind::Optional) ? a : b).value_type());
    }
  }

  void compute(const Invocation& call) const override {
    const bool condition = single(call.inputs[0], "condition") != 0;
    if (!(condition ? has_then_ : has_else_)) throw Error(ErrorCode::Fail, error_);
    (condition ? call.bodies.back() : call.bodies.front())
        ->run(call.inputs.subspan(1), call.outputs);
  }

 private:
  bool has_then_;
  bool has_else_;
  std::string error_;
};

class Loop final : public DataDependentOperator {
 public:
  explicit Loop(Setup& setup) : operands_(setup.node().operands().size()) {
    const Graph& body = *setup.node().bodies()[0];
    if (operands_ > 0 && setup.has_input(0)) setup.type(0, ElementType::Int64);
    if (operands_ > 1 && setup.has_input(1)) setup.type(1, ElementType::Bool);
    require_alike(*body.inputs()[1], *body.outputs()[0]);
    for (std::size_t i = 0; i < 2; ++i)
      counter_shapes_[i] = Extents(body.inputs()[i]->shape.value_or(Shape{}).size(), 1);

    for (std::size_t i = 2; i < operands_; ++i) {
      const Edge& result = *body.outputs()[i - 1];
      require_alike(*body.inputs()[i], result);
      may_be_absent_.push_back(setup.value_type(i).is(Kind::Optional));
      setup.output(i - 2, result.value_type());
    }
    for (std::size_t i = may_be_absent_.size(); i + 1 < body.outputs().size(); ++i) {
      setup.output(i,
                   scanned_.emplace_back(*body.outputs()[i + 1], setup.node().output(i), 0).type());
    }
  }

  void compute(const Invocation& call) const override {
    const std::size_t carried = may_be_absent_.size();
    const auto given = [&](std::size_t i) { return i < operands_ && call.inputs[i]; };
    const Index trips =
        given(0) ? single(call.inputs[0], "trip count") : std::numeric_limits<Index>::max();
    bool going = !given(1) || single(call.inputs[1], "condition") != 0;

    const bool yes = true;
    std::vector<Value> inputs{{}, tensor_of<bool>(counter_shapes_[1], {&yes, 1})};
    const std::span rest = call.inputs.subspan(std::min<std::size_t>(operands_, 2));
    inputs.insert(inputs.end(), rest.begin(), rest.end());
    std::vector<Value> results(1 + carried + scanned_.size());
    std::vector<std::vector<Value>> histories(scanned_.size());

    // Beside its elements, each result that is kept takes about this much to describe.
    constexpr std::size_t kBytesPerResult = 384;
    constexpr Index kTripsPerCharge = 1024;
    std::vector<Charge> charges;

    for (Index trip = 0; trip < trips && going; ++trip) {
      if (!scanned_.empty() && (trip + 1) % kTripsPerCharge == 0)
        charges.emplace_back(kTripsPerCharge * scanned_.size() * kBytesPerResult);
      inputs[0] = tensor_of<Index>(counter_shapes_[0], {&trip, 1});
      call.bodies[0]->run(inputs, results);

      going = single(results[0], "condition") != 0;
      for (std::size_t i = 0; i < carried; ++i) {
        inputs[2 + i] = std::move(results[1 + i]);
        if (!inputs[2 + i] && !may_be_absent_[i])
          fail(ErrorCode::InvalidArgument, "has no value to carry as input {}.", 2 + i);
      }
      for (std::size_t i = 0; i < scanned_.size(); ++i)
        histories[i].push_back(std::move(results[1 + carried + i]));
    }

    for (std::size_t i = 0; i < carried; ++i) call.output(i, std::move(inputs[2 + i]));
    for (std::size_t i = 0; i < scanned_.size(); ++i)
      call.output(carried + i, scanned_[i].stack(histories[i], call.crew));
  }

 private:
  std::size_t operands_;
  Extents counter_shapes_[2];        // of the iteration and the condition, as the body takes them
  std::vector<bool> may_be_absent_;  // for each carried value
  std::vector<Stacked> scanned_;
};

class Scan final : public DataDependentOperator {
 public:
  explicit Scan(Setup& setup) : form_(setup.node()) {
    const Graph& body = *setup.node().bodies()[0];
    if (form_.is_batched && setup.has_input(0)) setup.type(0, ElementType::Int64);

    for (std::size_t i = 0; i < form_.states; ++i) {
      require_alike(*body.inputs()[i], *body.outputs()[i]);
      const Edge* const whole = form_.is_batched ? setup.node().output(i) : nullptr;
      setup.output(i, batches_.emplace_back(*body.outputs()[i], whole, 0).type());
    }
    for (std::size_t i = form_.states; i < setup.output_count(); ++i) {
      const Edge& result = *body.outputs()[i];
      const Edge* const whole = setup.node().output(i);
      scanned_.emplace_back(result, whole, form_.outputs[i - form_.states].axis,
                            form_.is_batched ? 1 : 0);
      setup.output(i, batches_.emplace_back(result, whole, 0).type());
    }
  }

  void compute(const Invocation& call) const override {
    if (form_.is_batched) {
      scan_batch(call);
    } else {
      scan(call.inputs, call.outputs, call);
    }
  }

 private:
  /// `given` are the states, the scanned inputs and the captures.
  void scan(std::span<const Value> given, std::span<Value> outputs, const Invocation& call) const {
    const std::size_t states = form_.states;
    std::vector<Tensor> sources;
    AxisOrder axes;
    for (const ScanForm::Scanned& input : form_.inputs) {
      const Tensor& source = sources.emplace_back(given[states + axes.size()].tensor());
      axes.push_back(resolve_axis(input.axis, source.shape().size()));
      require_same_length(sources[0].shape()[axes[0]], source.shape()[axes.back()]);
    }

    const Index length = sources[0].shape()[axes[0]];
    std::vector<Value> inputs(given.begin(), given.end());
    std::vector<Value> results(outputs.size());
    std::vector<std::vector<Value>> histories(scanned_.size());
    for (Index step = 0; step < length; ++step) {
      for (std::size_t i = 0; i < sources.size(); ++i) {
        const Index position = form_.inputs[i].backwards ? length - 1 - step : step;
        inputs[states + i] = compute::select_on_axis(sources[i], axes[i], position);
      }
      call.bodies[0]->run(inputs, results);
      std::ranges::move(std::span(results).first(states), inputs.begin());
      for (std::size_t i = 0; i < scanned_.size(); ++i)
        histories[i].push_back(std::move(results[states + i]));
    }

    std::ranges::move(std::span(inputs).first(states), outputs.begin());
    for (std::size_t i = 0; i < scanned_.size(); ++i) {
      if (form_.outputs[i].backwards) std::ranges::reverse(histories[i]);
      outputs[states + i] = scanned_[i].stack(histories[i], call.crew);
    }
  }

  /// Scans each member of a batch for its own length, and pads the results with zeros.
  void scan_batch(const Invocation& call) const {
    const std::span<const Value> given = call.inputs.subspan(1);
    const std::size_t operands = form_.states + form_.inputs.size();
    const Extents lengths = lengths_of(call);
    const Index longest = given[form_.states].tensor().shape()[1];

    std::vector<Value> inputs(given.begin(), given.end());
    std::vector<Value> results(call.outputs.size());
    std::vector<std::vector<Value>> members(results.size());
    for (Index member = 0; member < std::ssize(lengths); ++member) {
      for (std::size_t i = 0; i < operands; ++i) {
        const Tensor part = compute::select_on_axis(given[i].tensor(), 0, member);
        inputs[i] = i < form_.states ? part : compute::narrow_axis(part, 0, 0, lengths[member]);
      }
      scan(inputs, results, call);
      for (std::size_t i = 0; i < results.size(); ++i) {
        members[i].push_back(i < form_.states ? results[i]
                                              : padded(results[i].tensor(), longest, call.crew));
      }
    }
    for (std::size_t i = 0; i < members.size(); ++i)
      call.output(i, batches_[i].stack(members[i], call.crew));
  }

  /// Checks the inputs of a batched scan, and gives the length of each member.
  [[nodiscard]] Extents lengths_of(const Invocation& call) const {
    const std::size_t first_scanned = 1 + form_.states;
    const Tensor first = call.inputs[first_scanned].tensor();
    for (std::size_t i = first_scanned + form_.inputs.size(); i-- > 1;) {
      const Tensor input = call.inputs[i].tensor();
      const std::size_t shared = i < first_scanned ? 1 : 2;
      if (input.shape().size() < shared || first.shape().size() < 2)
        fail(ErrorCode::InvalidArgument, "needs an axis for the batch and one for the sequence.");
      for (std::size_t axis = 0; axis < shared; ++axis)
        require_same_length(first.shape()[axis], input.shape()[axis]);
    }

    require_memory(first.shape()[0], sizeof(Index) + sizeof(Value));  // if the members are empty
    if (!call.inputs[0]) return {Extents(first.shape()[0], first.shape()[1])};
    Extents lengths = read_integers(call.inputs[0].tensor());
    const auto fits = [&](Index length) { return length >= 0 && length <= first.shape()[1]; };
    if (std::ssize(lengths) != first.shape()[0] || !std::ranges::all_of(lengths, fits)) {
      fail(ErrorCode::InvalidArgument, "has the lengths {} for inputs of shape {}.",
           to_string(lengths), to_string(first.shape()));
    }
    return lengths;
  }

  static void require_same_length(Index a, Index b) {
    if (a != b) fail(ErrorCode::InvalidArgument, "has inputs of the lengths {} and {}.", a, b);
  }

  static Tensor padded(const Tensor& rows, Index length, Crew& crew) {
    Extents shape(rows.shape());
    shape[0] = length;
    Tensor whole = Tensor::allocate(rows.type(), shape);
    std::memset(whole.data(), 0, whole.size() * size_of(whole.type()));
    compute::copy_elements(rows, compute::narrow_axis(whole, 0, 0, rows.shape()[0]), crew);
    own_characters(whole);
    return whole;
  }

  ScanForm form_;
  std::vector<Stacked> scanned_;
  std::vector<Stacked> batches_;  // for each output
};

class SequenceMap final : public DataDependentOperator {
 public:
  explicit SequenceMap(Setup& setup) {
    for (std::size_t i = 0; i < setup.node().operands().size(); ++i) {
      if (setup.value_type(i).is(Kind::Sequence)) mapped_.push_back(i);
    }
    if (!mapped_.contains(0)) fail(ErrorCode::InvalidGraph, "needs a sequence as its first input.");

    const Graph& body = *setup.node().bodies()[0];
    for (std::size_t i = 0; i < setup.output_count(); ++i)
      setup.output(i, {tensor_type(*body.outputs()[i]), {{Kind::Sequence}}});
  }

  void compute(const Invocation& call) const override {
    std::vector<Sequence> sequences;
    for (const std::size_t i : mapped_) {
      const std::size_t length = sequences.emplace_back(call.inputs[i].sequence()).items().size();
      if (length != sequences[0].items().size()) {
        fail(ErrorCode::InvalidArgument, "has sequences of the lengths {} and {}.",
             sequences[0].items().size(), length);
      }
    }

    std::vector<Value> inputs(call.inputs.begin(), call.inputs.end());
    std::vector<Value> results(call.outputs.size());
    std::vector<std::vector<Value>> items(results.size());
    for (std::size_t position = 0; position < sequences[0].items().size(); ++position) {
      for (std::size_t i = 0; i < mapped_.size(); ++i)
        inputs[mapped_[i]] = sequences[i].items()[position];
      call.bodies[0]->run(inputs, results);
      for (std::size_t i = 0; i < results.size(); ++i) items[i].push_back(std::move(results[i]));
    }
    for (std::size_t i = 0; i < items.size(); ++i) call.output(i, Sequence::of(items[i]));
  }

 private:
  SmallVector<std::size_t> mapped_;  // the inputs that are sequences
};

std::vector<ScanForm::Scanned> read_scanned(const Attributes& attributes,
                                            std::string_view axes_name,
                                            std::string_view directions_name, std::size_t count) {
  const auto axes = attributes.get<Integers>(axes_name, Integers(count, 0));
  const auto directions = attributes.get<Integers>(directions_name, Integers(count, 0));
  if (axes.size() != count || directions.size() != count) {
    fail(ErrorCode::InvalidGraph, "needs {} entries in '{}' and '{}'.", count, axes_name,
         directions_name);
  }

  std::vector<ScanForm::Scanned> scanned(count);
  for (std::size_t i = 0; i < count; ++i) scanned[i] = {axes[i], directions[i] != 0};
  return scanned;
}

constexpr Definition kOperators[] = {
    {.name = "If",
     .make = make<If>,
     .outputs = {1, kAnyNumber},
     .note = "A shape error in one branch is raised only if that branch runs."},
    {.name = "Loop",
     .make = make<Loop>,
     .inputs = {0, kAnyNumber},
     .outputs = {0, kAnyNumber},
     .note = "As in ONNX Runtime, the body's condition ends the loop even if the node has none."},
    {.name = "Scan", .make = make<Scan>, .inputs = {0, kAnyNumber}, .outputs = {0, kAnyNumber}},
    {.name = "SequenceMap",
     .make = make<SequenceMap>,
     .inputs = {1, kAnyNumber},
     .outputs = {1, kAnyNumber}},
};

}  // namespace

ScanForm::ScanForm(const Node& node) : is_batched(node.opset < 9), first_state(is_batched ? 1 : 0) {
  const auto count = node.attributes.get<Index>("num_scan_inputs");
  const Index given = std::ssize(node.operands()) - static_cast<Index>(first_state);
  if (count < 1 || count > given || given - count > std::ssize(node.outputs)) {
    fail(ErrorCode::InvalidGraph, "cannot scan {} of {} inputs and give {} outputs.", count, given,
         node.outputs.size());
  }

  states = given - count;
  const Attributes batched{
      {"scan_input_directions", node.attributes.get<Integers>("directions", Integers(count, 0))}};
  const Attributes& attributes = is_batched ? batched : node.attributes;
  inputs = read_scanned(attributes, "scan_input_axes", "scan_input_directions", count);
  outputs = read_scanned(attributes, "scan_output_axes", "scan_output_directions",
                         node.outputs.size() - states);
}

std::span<const Definition> control_operators() { return kOperators; }

}  // namespace redshank::ops
