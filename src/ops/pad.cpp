// Pad, as a list of strided copies: the input to the middle of the output, and then a border at
// each end of each axis in turn. A border spans the axes before it in full, which fills the
// corners.

#include <algorithm>
#include <cstring>
#include <vector>

#include "compute/convert.h"
#include "compute/copy.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

enum class Mode { Constant, Edge, Reflect, Wrap };

/// The elements to add at each end of an axis. A negative number removes some.
struct Margins {
  Dim before;
  Dim after;
};

/// The margins of every axis. `pads` has those before each of `axes`, and then those after.
SmallVector<Margins> margins_of(std::size_t rank, const AxisOrder& axes, const Shape& pads) {
  SmallVector<Margins> margins(rank);
  for (std::size_t i = 0; i < axes.size(); ++i) margins[axes[i]] = {pads[i], pads[axes.size() + i]};
  return margins;
}

/// The copies that make an output, in the order in which they must run.
class Copies {
 public:
  Copies(const Layout& input, const Layout& output, std::span<const Margins> margins, Mode mode,
         std::size_t element_size)
      : element_size_(static_cast<Index>(element_size)) {
    Box done{{input.shape, output.strides}};
    Box kept{input};
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      const Index before = margins[axis].before.number();
      const Index extent = input.shape[axis] + std::min<Index>(before, 0) +
                           std::min<Index>(margins[axis].after.number(), 0);
      if (extent <= 0) {
        if (mode != Mode::Constant)
          fail(ErrorCode::InvalidArgument, "has no elements on axis {} to pad with.", axis);
        fill({output});
        return;
      }
      kept = kept.part(axis, std::max<Index>(-before, 0), extent);
      done = done.part(axis, std::max<Index>(before, 0), extent);
    }
    add(Source::Input, kept, done);

    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      const Index extent = done.layout.shape[axis];
      const Index before = std::max<Index>(margins[axis].before.number(), 0);
      if (before > 0) extend(done.part(axis, extent - 1, extent, -1), axis, before, mode);
      if (const Index after = output.shape[axis] - before - extent; after > 0)
        extend(done, axis, after, mode);
      done = done.part(axis, -before, output.shape[axis]);
    }
  }

  void run(const void* input, const void* value, void* output, Crew& crew) const {
    const void* const sources[] = {input, value, output};
    for (const Move& move : moves_) {
      move.copy(static_cast<const std::byte*>(sources[static_cast<int>(move.source)]) + move.from,
                static_cast<std::byte*>(output) + move.to, crew);
    }
  }

 private:
  enum class Source { Input, Value, Output };

  struct Move {
    compute::Copy copy;
    Source source;
    Index from;  // both in bytes
    Index to;
  };

  /// A region of a tensor.
  struct Box {
    Layout layout;
    Index offset = 0;

    /// The box of `count` places on one axis, `step` apart, from `first`. They may lie outside this
    /// one.
    [[nodiscard]] Box part(std::size_t axis, Index first, Index count, Index step = 1) const {
      Box box{layout, offset + first * layout.strides[axis]};
      box.layout.shape[axis] = count;
      box.layout.strides[axis] *= step;
      return box;
    }
  };

  void add(Source source, const Box& from, const Box& to) {
    moves_.push_back(
        {compute::Copy(to.layout.shape, from.layout.strides, to.layout.strides, element_size_),
         source, from.offset * element_size_, to.offset * element_size_});
  }

  void fill(const Box& box) {
    add(Source::Value, {{box.layout.shape, Extents(box.layout.rank(), 0)}}, box);
  }

  /// Writes `count` more places after the end of `box`.
  void extend(const Box& box, std::size_t axis, Index count, Mode mode) {
    Index length = box.layout.shape[axis];
    if (mode == Mode::Constant) {
      fill(box.part(axis, length, count));
      return;
    }
    if (mode == Mode::Edge || length == 1) {
      add(Source::Output, box.part(axis, length - 1, count, 0), box.part(axis, length, count));
      return;
    }

    // The pattern repeats, so a border wider than the box is made by doubling what there is.
    for (const Index end = length + count; length < end;) {
      const bool mirror = mode == Mode::Reflect;
      const Index more = std::min(end - length, mirror ? length - 1 : length);
      add(Source::Output, mirror ? box.part(axis, length - 2, more, -1) : box.part(axis, 0, more),
          box.part(axis, length, more));
      length += more;
    }
  }

  Index element_size_;
  std::vector<Move> moves_;
};

class Pad final : public Operator {
 public:
  explicit Pad(Setup& setup)
      : mode_(static_cast<Mode>(setup.choice("mode", {"constant", "edge", "reflect", "wrap"}))),
        type_(setup.type(0)) {
    if (setup.has_input(kValue)) {
      // A value that was an attribute is float32, whatever the input is.
      value_type_ = setup.type(kValue);
      if (value_type_ != type_ &&
          (setup.opset() >= 11 || !kReals.contains(type_) || !kReals.contains(value_type_))) {
        fail(ErrorCode::InvalidGraph, "cannot pad {} data with a {} value.", to_string(type_),
             to_string(value_type_));
      }
    }
    setup.shape_input(kPads);
    setup.shape_input(kAxes);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    if (in.has_input(kValue) && differ(max(product(in.shape(kValue)), 1), 1)) {
      fail(ErrorCode::InvalidArgument, "needs {} to be a single value.", in.describe(kValue));
    }

    const std::size_t rank = in.rank(0);
    AxisOrder axes = row_major(rank);
    if (in.has_input(kAxes)) {
      const std::optional<Extents> listed = in.integers(kAxes);
      if (!listed) {
        in.output(0, Shape(rank, Dim::unknown()));
        return;
      }
      axes = resolve_axes(*listed, rank);
    }

    in.require_shape(kPads, {2 * std::ssize(axes)});
    const auto margins =
        margins_of(rank, axes, in.elements(kPads).value_or(Shape(2 * axes.size(), Dim::unknown())));
    Shape shape = in.shape(0);
    for (std::size_t axis = 0; axis < rank; ++axis)
      shape[axis] = shape[axis] + margins[axis].before + margins[axis].after;
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Layout& input = binding.input(0);
    const std::size_t rank = input.rank();
    const AxisOrder axes =
        binding.has_input(kAxes) ? resolve_axes(binding.integers(kAxes), rank) : row_major(rank);
    Copies copies(input, binding.strided_output(0, input.order()),
                  margins_of(rank, axes, to_shape(binding.integers(kPads))), mode_, size_of(type_));

    // Exporters write an empty tensor for "the default".
    const bool has_value = binding.has_input(kValue) && binding.input(kValue).size() > 0;
    return [this, has_value, copies = std::move(copies)](const Call& call) {
      // Zero bytes are zero, false or the empty string, or else the float8e8m0 nearest to zero.
      WidestElement value{};
      if (has_value && value_type_ == type_) {
        std::memcpy(&value, call.inputs[kValue], size_of(type_));
      } else if (has_value) {
        compute::convert(value_type_, call.inputs[kValue], type_, &value, 1);
      }
      copies.run(call.inputs[0], &value, call.outputs[0], call.crew);
    };
  }

 private:
  static constexpr std::size_t kPads = 1;
  static constexpr std::size_t kValue = 2;
  static constexpr std::size_t kAxes = 3;

  Mode mode_;
  ElementType type_;
  ElementType value_type_ = ElementType::Undefined;
};

void move_attributes_to_inputs(Graph& graph, Node& node) {
  if (node.opset >= 11) return;
  move_attribute_to_input(graph, node, node.opset < 2 ? "paddings" : "pads", 1);
  move_attribute_to_input(graph, node, "value", 2);
}

constexpr Definition kOperators[] = {
    {.name = "Pad",
     .make = make<Pad>,
     .inputs = {2, 4},
     .upgrade = move_attributes_to_inputs,
     .note = "Negative pads crop first, and the borders are made from what is left. A reflection "
             "may be wider than its axis, and then repeats. Float8e8m0 has no zero, so its default "
             "value is its smallest."},
};

}  // namespace

std::span<const Definition> pad_operators() { return kOperators; }

}  // namespace redshank::ops
