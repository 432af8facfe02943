// The interface between operators and the engine.
//
// An operator is a class whose parts are called in this order:
//
//   constructor  At compile. Reads attributes, checks input types and sets output types.
//   infer        The shape rule. At compile with symbols, and again at every bind with numbers.
//   prepare      Once, at the end of compile. Packs constant inputs.
//   bind         When shapes change. Chooses layouts and an algorithm, and returns the step.
//   the step     At every run. Computes, and checks whatever depends on the data.
//
// Two other kinds of operator are in data_dependent.h and composite.h.
//
// Every error message reads on from the node's name, which the engine puts in front of it:
//
//   fail(ErrorCode::InvalidArgument, "cannot join {} to {}.", in.describe(0), in.describe(1));
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/crew.h"
#include "base/element_types.h"
#include "base/layout.h"
#include "graph/graph.h"
#include "ops/liberties.h"

namespace redshank::compute {
class WeightStore;
}

namespace redshank::ops {

/// What the engine must have ready of one input.
struct InputUse {
  bool by_rule = false;   // infer and bind read its elements
  bool by_step = true;    // the step reads its elements
  bool any_kind = false;  // it need not be a tensor

  /// An output that may be this input's own memory. See Setup::allow_update().
  std::optional<std::uint8_t> updated_as{};
};

/// What an operator's constructor is given, and what it declares.
class Setup {
 public:
  explicit Setup(const Node& node);

  [[nodiscard]] const Node& node() const { return node_; }
  [[nodiscard]] const Attributes& attributes() const { return node_.attributes; }
  [[nodiscard]] Index opset() const { return node_.opset; }

  [[nodiscard]] std::size_t input_count() const { return node_.inputs.size(); }
  [[nodiscard]] std::size_t output_count() const { return node_.outputs.size(); }
  [[nodiscard]] bool has_input(std::size_t i) const { return node_.input(i) != nullptr; }
  [[nodiscard]] bool has_output(std::size_t i) const { return node_.output(i) != nullptr; }

  /// The type of input i, which must be there. Throws NotImplemented unless it is in `served`.
  // NOLINTNEXTLINE(modernize-use-nodiscard): it may be called just to check
  ElementType type(std::size_t i, TypeSet served = kAllTypes) const;

  /// The same for inputs [first, last) that are there, which must all have one type.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  ElementType common_type(std::size_t first, std::size_t last, TypeSet served = kAllTypes) const;

  /// Throws NotImplemented unless each of these inputs that is there has a type in `served`.
  void check_types(std::initializer_list<std::size_t> inputs, TypeSet served) const;

  /// Throws if any of these is left out. It is for those that the definition's arity cannot cover.
  void require_inputs(std::initializer_list<std::size_t> inputs) const;

  /// The type of input i, which may then be a sequence, a map or an optional. Only an operator that
  /// depends on data can take those.
  ValueType value_type(std::size_t i);

  /// The element type that an attribute names, or else `fallback` unless that is undefined. Throws
  /// NotImplemented unless it is in `served`.
  [[nodiscard]] ElementType type_attribute(std::string_view name, TypeSet served,
                                           ElementType fallback = ElementType::Undefined) const;

  /// The position in `choices` of a string attribute. The first is its default.
  [[nodiscard]] std::size_t choice(std::string_view name,
                                   std::initializer_list<std::string_view> choices) const;

  /// Sets the type of output i, if the node has one.
  void output(std::size_t i, ElementType type) { output(i, ValueType{type}); }
  void output(std::size_t i, ValueType type);

  /// Declares that the elements of input i, if it is there, decide a shape or a layout. The rule
  /// and bind may then read them, and the step may not.
  void shape_input(std::size_t i, TypeSet served = kIndices);

  /// Declares that nothing reads the elements of input i: only its shape matters.
  void ignore_elements(std::size_t i) { uses[i].by_step = false; }

  /// Declares that the step also works when a caller has supplied one tensor as both this input and
  /// this output. Bind must ask for both to be dense, and the step can tell by their addresses.
  void allow_update(std::size_t input, std::uint8_t output) { uses[input].updated_as = output; }

  SmallVector<InputUse> uses;
  std::vector<ValueType> output_types;

 private:
  const Node& node_;
};

/// What a shape rule reads and writes. It is called only when every input's rank is known.
class Inference {
 public:
  Inference(const Node& node, std::span<const Fact* const> inputs, std::span<Fact* const> outputs)
      : node_(node), inputs_(inputs), outputs_(outputs) {}

  [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] bool has_input(std::size_t i) const {
    return i < inputs_.size() && inputs_[i] != nullptr;
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): ranks are known
  [[nodiscard]] const Shape& shape(std::size_t i) const { return *inputs_[i]->shape; }
  [[nodiscard]] std::size_t rank(std::size_t i) const { return shape(i).size(); }

  /// The value of input i, or an empty handle. At bind, every shape input has one.
  [[nodiscard]] const Tensor& constant(std::size_t i) const { return inputs_[i]->constant; }

  /// The elements of an integer or boolean input, each as far as it is known. Absent if their
  /// number is unknown or, unless they are constant, too large to be a shape.
  [[nodiscard]] std::optional<Shape> elements(std::size_t i) const;

  /// The same, if they all are numbers. At bind, those of a shape input are.
  [[nodiscard]] std::optional<Extents> integers(std::size_t i) const;

  /// The element of an input that has been checked to be a single value, as far as it is known.
  [[nodiscard]] Dim element(std::size_t i) const;

  /// Whether every input is a small integer or boolean tensor, and one was computed from shapes.
  /// The rule should then work out its output's elements too, if it can. Never so at bind.
  [[nodiscard]] bool tracks_elements() const;

  /// Sets the shape of output i, if the node has one. If a rule sets none, the rank stays unknown.
  void output(std::size_t i, Shape shape);
  void output_elements(std::size_t i, Shape elements);

  /// An input as messages show it: "'h' (2,11,32)".
  [[nodiscard]] std::string describe(std::size_t i) const;

  /// Throws unless input i has a rank in [least, most].
  void require_rank(std::size_t i, std::size_t least, std::size_t most) const;
  void require_rank(std::size_t i, std::size_t rank) const { require_rank(i, rank, rank); }

  /// Throws if input i is there and is proved not to have the shape `wanted`.
  void require_shape(std::size_t i, const Shape& wanted) const;

  /// Throws if input i is there and is proved not to have exactly one element.
  void require_single(std::size_t i) const;

  /// The shape that inputs [first, last) broadcast to. Throws if they do not.
  [[nodiscard]] Shape broadcast_inputs(std::size_t first, std::size_t last) const;

 private:
  const Node& node_;
  std::span<const Fact* const> inputs_;
  std::span<Fact* const> outputs_;
};

/// The most elements that a tensor may have for Fact::elements to be kept.
inline constexpr Index kMostTrackedElements = 64;

inline constexpr std::size_t kAnyRank = -1;

/// An axis in [0, rank), from one that may count from the end. Throws if it is out of range.
std::size_t resolve_axis(Index axis, std::size_t rank);

/// The same for a list, in which no axis may appear twice.
AxisOrder resolve_axes(std::span<const Index> axes, std::size_t rank);

/// Whether two shapes are proved unequal.
bool shapes_differ(const Shape& a, const Shape& b);

/// Whether `size` is proved not to be a multiple of `parts`, which is not zero.
inline bool is_indivisible(Dim size, Dim parts) {
  return differ(floor_div(size, parts) * parts, size);
}

/// Broadcasts `shape` with `other`, in place. Returns the axis on which they clash, if they do.
std::optional<std::size_t> broadcast_into(Shape& shape, std::span<const Dim> other);

/// What a step is given. Each pointer is to a first element, aligned, in the layout that bind
/// chose.
struct Call {
  std::span<void* const> inputs;
  std::span<void* const> outputs;
  void* scratch;
  Crew& crew;

  /// Null if the node has no such input or output.
  template <typename T>
  [[nodiscard]] const T* input(std::size_t i) const {
    return i < inputs.size() ? static_cast<const T*>(inputs[i]) : nullptr;
  }
  template <typename T>
  [[nodiscard]] T* output(std::size_t i) const {
    return i < outputs.size() ? static_cast<T*>(outputs[i]) : nullptr;
  }
};

/// A node's work for one set of shapes. It may refer to its operator, but not to its Binding.
using Step = std::function<void(const Call&)>;

/// What bind is given, and what it declares. Bind is skipped when every output is empty.
///
/// An input arrives in whatever layout its producer chose. Asking for a stricter one makes the
/// engine copy it first if need be. Bind must give every output a layout, by output...() or by
/// view().
class Binding {
 public:
  struct Input {
    const Fact* fact = nullptr;
    Layout layout{};
    std::optional<Extents> copied_from{};  // the strides that it came with, if those would not do
  };

  /// A larger tensor, such as a Concat's, that an output may be written straight into.
  struct Offer {
    const Extents* shape = nullptr;
    const Extents* strides = nullptr;  // null until the tensor has been laid out
    bool row_major = false;            // whether it must be, rather than dense in any order
  };

  struct Output {
    bool present = false;
    Layout layout{};
    Offer offer{};
    bool took_offer = false;
    std::optional<Index> view_offset{};  // set for a view of input 0
  };

  [[nodiscard]] int threads() const { return thread_count; }
  [[nodiscard]] bool has_input(std::size_t i) const {
    return i < inputs.size() && inputs[i].fact != nullptr;
  }
  [[nodiscard]] bool has_output(std::size_t i) const {
    return i < outputs.size() && outputs[i].present;
  }

  [[nodiscard]] const Layout& input(std::size_t i) const { return inputs[i].layout; }
  [[nodiscard]] const Extents& input_shape(std::size_t i) const { return input(i).shape; }
  [[nodiscard]] const Extents& output_shape(std::size_t i) const { return outputs[i].layout.shape; }

  /// The value of a shape input.
  [[nodiscard]] const Tensor& constant(std::size_t i) const { return inputs[i].fact->constant; }
  [[nodiscard]] Extents integers(std::size_t i) const;

  /// Reads an input as a shape that it broadcasts to. This comes before any other request.
  const Layout& broadcast_input(std::size_t i, const Extents& shape);

  /// Asks for an input that is dense: row-major, or in the given order.
  const Layout& dense_input(std::size_t i);
  const Layout& dense_input(std::size_t i, const AxisOrder& order);

  /// Asks for each of these inputs that is there to be dense and row-major.
  void dense_inputs(std::initializer_list<std::size_t> which);

  /// Asks for an input that is a matrix in the sense of Layout::row_stride, and gives that stride.
  Index input_rows(std::size_t i, const AxisOrder& order);

  /// Makes an output dense: row-major, or in the given order.
  const Layout& dense_output(std::size_t i);
  const Layout& dense_output(std::size_t i, const AxisOrder& order);

  /// Makes each of these outputs that is there dense and row-major.
  void dense_outputs(std::initializer_list<std::size_t> which);

  /// Makes an output a matrix in the sense of Layout::row_stride, and gives that stride.
  Index output_rows(std::size_t i, const AxisOrder& order);

  /// Lets an output have any strides. Unless the engine has a better place, it is dense in `order`.
  const Layout& strided_output(std::size_t i, const AxisOrder& order);

  /// Makes an output a view of input 0, starting `offset` elements after it. If all the outputs are
  /// views, return an empty step.
  void view(std::size_t i, Extents strides, Index offset = 0);

  /// Lets output 0 share the memory of input i, when the two have the same layout and element size.
  void allow_in_place(std::size_t i) { in_place.push_back(i); }

  /// Asks for Call::scratch, which is aligned to a cache line.
  void scratch(Index bytes) { scratch_bytes = bytes; }

  /// Tells the profiler what the step does. `name` must be a literal.
  void describe(std::string_view name, double operations = 0) {
    algorithm = name;
    flops = operations;
  }

  /// Tells the profiler that the step reads only as much of input 0 as it writes.
  void describe_as_lookup() {
    algorithm = "lookup";
    looks_up = true;
  }

  // The engine's side.
  std::span<Input> inputs;
  std::span<Output> outputs;
  int thread_count = 1;
  SmallVector<std::size_t> in_place{};
  Index scratch_bytes = 0;
  std::string_view algorithm{};
  double flops = 0;
  bool looks_up = false;

 private:
  template <typename Acceptable>
  const Layout& place_output(std::size_t i, const AxisOrder& order, Acceptable acceptable);
};

/// What prepare is given.
struct Preparation {
  const Node& node;
  std::span<InputUse> uses;
  compute::WeightStore& store;
  Crew& crew;
  Liberties liberties;

  /// Takes over input i if it is a constant, so that the step will be passed null for it. Otherwise
  /// gives an empty handle.
  Tensor take(std::size_t i);

  /// A name for input i's constant that no other constant of the model has, and that is the same
  /// each time the model is loaded.
  std::function<std::string(std::size_t i)> key;
};

class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  virtual void infer(Inference& in) const = 0;

  /// Optional: an operator must also work unprepared, as it is when constants are folded. The
  /// node's attributes are freed after this.
  virtual void prepare(Preparation& /*preparation*/) {}

  virtual Step bind(Binding& binding) const = 0;

  /// If output 0 is the inputs laid end to end on an axis of a tensor of this rank: that axis. The
  /// engine then offers each input's producer its place in the output.
  [[nodiscard]] virtual std::optional<std::size_t> joining_axis(std::size_t /*rank*/) const {
    return std::nullopt;
  }
};

struct Arity {
  constexpr Arity(std::size_t exactly) : least(exactly), most(exactly) {}  // NOLINT(*-explicit-*)
  constexpr Arity(std::size_t at_least, std::size_t at_most) : least(at_least), most(at_most) {}

  std::size_t least;
  std::size_t most;
};

/// What the engine does for a node that has float16 or bfloat16 inputs, if its operator refuses
/// them or they were computed in float32.
enum class Widening {
  AllOutputs,   // runs it in float32, and narrows every float32 output
  FirstOutput,  // the same, but later outputs stay float32
  Never,        // nothing: the types decide what the operator does
};

inline constexpr std::size_t kAnyNumber = -1;
inline constexpr std::size_t kAnyNumberWithGaps = kAnyNumber - 1;  // some may be left out

using Factory = std::unique_ptr<Operator> (*)(Setup& setup);

/// An entry in the registry. The first `least` inputs and outputs cannot be left out, and nor can
/// any of a list that takes kAnyNumber, unless the node has a body.
struct Definition {
  std::string_view name;
  Factory make;
  Arity inputs = 1;
  Arity outputs = 1;

  /// The oldest opset that is served. Older ones meant something else.
  Index since = 1;

  /// Rewrites a node of an older opset, in place, to the one form that the operator and the passes
  /// know. It runs once, before anything else looks at the node, when no types are known.
  void (*upgrade)(Graph& graph, Node& node) = nullptr;

  std::string_view domain{};
  Widening widening = Widening::AllOutputs;

  /// Whether two nodes with the same inputs may give different results.
  bool is_random = false;

  /// For the manual: the operator's limits, and how it differs from ONNX Runtime's on purpose.
  std::string_view note{};
};

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";
inline constexpr std::string_view kPreviewDomain = "ai.onnx.preview";

template <typename T, auto... Arguments>
std::unique_ptr<Operator> make(Setup& setup) {
  return std::make_unique<T>(setup, Arguments...);
}

/// For `upgrade`: turns an attribute, if the node has it, into a constant at input `index`.
/// A list becomes a vector, and a number a scalar.
void move_attribute_to_input(Graph& graph, Node& node, const std::string& name, std::size_t index);

}  // namespace redshank::ops
