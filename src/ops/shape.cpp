// Operators that read a shape, or give the same elements a new one. All of the latter are views.

#include <algorithm>

#include "ops/registry.h"
#include "ops/sequence.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

/// A step that writes numbers which bind already knows.
Step write_integers(Binding& binding, Extents values) {
  binding.dense_output(0);
  return [values = std::move(values)](const Call& call) {
    std::ranges::copy(values, call.output<Index>(0));
  };
}

class ShapeOf final : public Operator {
 public:
  explicit ShapeOf(Setup& setup)
      : start_(setup.attributes().get<Index>("start", 0)),
        end_(setup.attributes().get<Index>("end", std::numeric_limits<Index>::max())) {
    setup.ignore_elements(0);
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    const Shape dims = select(in.shape(0));
    in.output(0, {std::ssize(dims)});
    in.output_elements(0, dims);
  }

  Step bind(Binding& binding) const override {
    return write_integers(binding, select(binding.input_shape(0)));
  }

 private:
  template <typename Dims>
  [[nodiscard]] Dims select(const Dims& dims) const {
    const Index rank = std::ssize(dims);
    const auto place = [&](Index axis) {
      return std::clamp<Index>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    return Dims(dims.slice(place(start_), std::max(place(start_), place(end_))));
  }

  Index start_;
  Index end_;
};

class Size final : public Operator {
 public:
  explicit Size(Setup& setup) {
    setup.ignore_elements(0);
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.output(0, {});
    in.output_elements(0, {product(in.shape(0))});
  }

  Step bind(Binding& binding) const override {
    return write_integers(binding, {binding.input(0).size()});
  }
};

/// What a chain of shape arithmetic comes to: a tensor of `shape` whose `elements` are expressions.
/// Symbol symbols[i] is the size of axis axes[i] of input i.
class Dims final : public Operator {
 public:
  explicit Dims(Setup& setup)
      : shape_(to_shape(setup.attributes().get<Integers>("shape"))),
        elements_(setup.attributes().get<std::vector<Dim>>("elements")),
        symbols_(setup.attributes().get<Integers>("symbols")),
        axes_(setup.attributes().get<Integers>("axes")) {
    for (std::size_t i = 0; i < setup.input_count(); ++i) setup.ignore_elements(i);
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.output(0, shape_);
    in.output_elements(0, elements_);
  }

  Step bind(Binding& binding) const override {
    Extents sizes;
    for (std::size_t i = 0; i < axes_.size(); ++i)
      sizes.push_back(binding.input_shape(i)[axes_[i]]);

    Extents values;
    for (const Dim element : elements_)
      values.push_back(SymbolTable::evaluate(element, symbols_, sizes));
    return write_integers(binding, values);
  }

 private:
  Shape shape_;
  Shape elements_;
  Extents symbols_;
  Extents axes_;
};

/// An operator whose output has the elements of its input, in the same row-major order.
class Reshaping : public Operator {
 public:
  explicit Reshaping(Setup& setup) { setup.output(0, setup.type(0)); }

  void infer(Inference& in) const final {
    const std::optional<Shape> shape = new_shape(in);
    if (!shape) return;
    in.output(0, *shape);
    if (!in.tracks_elements()) return;
    if (const std::optional<Shape> elements = in.elements(0)) in.output_elements(0, *elements);
  }

  Step bind(Binding& binding) const final {
    const Extents& shape = binding.output_shape(0);
    std::optional<Extents> strides = binding.input(0).reshaped_strides(shape);
    if (!strides) {
      binding.dense_input(0);
      strides = Layout::dense(shape).strides;
    }
    binding.view(0, *strides);
    return {};
  }

 private:
  [[nodiscard]] virtual std::optional<Shape> new_shape(const Inference& in) const = 0;
};

class Identity final : public Reshaping {
 public:
  using Reshaping::Reshaping;

 private:
  [[nodiscard]] std::optional<Shape> new_shape(const Inference& in) const override {
    return in.shape(0);
  }
};

std::unique_ptr<Operator> make_identity(Setup& setup) {
  return setup.value_type(0).is_tensor() ? make<Identity>(setup) : make_container_identity(setup);
}

class Reshape final : public Reshaping {
 public:
  explicit Reshape(Setup& setup)
      : Reshaping(setup), allow_zero_(setup.attributes().flag("allowzero")) {
    setup.shape_input(1);
  }

 private:
  [[nodiscard]] std::optional<Shape> new_shape(const Inference& in) const override {
    in.require_rank(1, 1);
    const std::optional<Shape> asked = in.elements(1);
    if (!asked) return std::nullopt;
    const auto refuse = [&] {
      fail(ErrorCode::InvalidArgument, "cannot give {} the shape {}.", in.describe(0),
           to_string(*asked));
    };

    Shape shape = *asked;
    std::optional<std::size_t> open;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      Dim& dim = shape[axis];
      if (dim == 0 && !allow_zero_) {
        if (axis >= in.rank(0)) refuse();
        dim = in.shape(0)[axis];
      } else if (dim == -1 && !open) {
        open = axis;
        dim = 1;
      } else if (!dim.is_nonnegative()) {
        if (dim.is_number()) refuse();
        dim = Dim::unknown();
      }
    }

    const Dim count = product(in.shape(0));
    if (open) {
      if (product(shape) == 0) refuse();
      shape[*open] = floor_div(count, product(shape));
    }
    if (differ(product(shape), count)) refuse();
    return shape;
  }

  bool allow_zero_;
};

class Flatten final : public Reshaping {
 public:
  explicit Flatten(Setup& setup)
      : Reshaping(setup), axis_(setup.attributes().get<Index>("axis", 1)) {}

 private:
  [[nodiscard]] std::optional<Shape> new_shape(const Inference& in) const override {
    const Shape& shape = in.shape(0);
    const std::size_t axis =
        axis_ == std::ssize(shape) ? shape.size() : resolve_axis(axis_, shape.size());
    return Shape{product(shape.slice(0, axis)), product(shape.slice(axis))};
  }

  Index axis_;
};

class Squeeze final : public Reshaping {
 public:
  explicit Squeeze(Setup& setup) : Reshaping(setup) { setup.shape_input(1); }

 private:
  [[nodiscard]] std::optional<Shape> new_shape(const Inference& in) const override {
    const Shape& from = in.shape(0);
    const std::optional<Extents> listed = in.has_input(1) ? in.integers(1) : Extents{};
    if (!listed || (listed->empty() && !to_numbers(from))) return std::nullopt;
    const AxisOrder axes = resolve_axes(*listed, from.size());

    Shape shape;
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      if (axes.empty() ? from[axis] != 1 : !axes.contains(axis)) {
        shape.push_back(from[axis]);
      } else if (differ(from[axis], 1)) {
        fail(ErrorCode::InvalidArgument, "cannot remove axis {} of {}.", axis, in.describe(0));
      }
    }
    return shape;
  }
};

class Unsqueeze final : public Reshaping {
 public:
  explicit Unsqueeze(Setup& setup) : Reshaping(setup) { setup.shape_input(1); }

 private:
  [[nodiscard]] std::optional<Shape> new_shape(const Inference& in) const override {
    const std::optional<Extents> listed = in.integers(1);
    if (!listed) return std::nullopt;
    const std::size_t rank = in.rank(0) + listed->size();
    const AxisOrder axes = resolve_axes(*listed, rank);

    Shape shape;
    const Dim* next = in.shape(0).begin();
    for (std::size_t axis = 0; axis < rank; ++axis)
      shape.push_back(axes.contains(axis) ? 1 : *next++);
    return shape;
  }
};

class Transpose final : public Operator {
 public:
  explicit Transpose(Setup& setup) : permutation_(setup.attributes().get<Integers>("perm", {})) {
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    if (!permutation_.empty()) in.require_rank(0, permutation_.size());
    Shape shape;
    for (const std::size_t axis : order(in.rank(0))) shape.push_back(in.shape(0)[axis]);
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const Layout& input = binding.input(0);
    binding.view(0, input.permuted(order(input.rank())).strides);
    return {};
  }

 private:
  [[nodiscard]] AxisOrder order(std::size_t rank) const {
    if (!permutation_.empty()) return resolve_axes(permutation_, rank);
    AxisOrder reversed = row_major(rank);
    std::ranges::reverse(reversed);
    return reversed;
  }

  Extents permutation_;
};

class Expand final : public Operator {
 public:
  explicit Expand(Setup& setup) {
    setup.shape_input(1);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(1, 1);
    const std::optional<Shape> asked = in.elements(1);
    if (!asked) return;

    Shape shape = in.shape(0);
    if (broadcast_into(shape, *asked)) {
      fail(ErrorCode::InvalidArgument, "cannot broadcast {} to {}.", in.describe(0),
           to_string(*asked));
    }
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    binding.view(0, binding.input(0).broadcast_strides(binding.output_shape(0)));
    return {};
  }
};

void move_axes_to_input(Graph& graph, Node& node) {
  if (node.opset < 13) move_attribute_to_input(graph, node, "axes", 1);
}

constexpr Definition kOperators[] = {
    {.name = "Dims", .make = make<Dims>, .inputs = {1, kAnyNumber}, .domain = kInternalDomain},
    {.name = "Expand", .make = make<Expand>, .inputs = 2},
    {.name = "Flatten", .make = make<Flatten>},
    {.name = "Identity", .make = make_identity},
    {.name = "Reshape", .make = make<Reshape>, .inputs = 2, .since = 5},
    {.name = "Shape", .make = make<ShapeOf>},
    {.name = "Size", .make = make<Size>},
    {.name = "Squeeze", .make = make<Squeeze>, .inputs = {1, 2}, .upgrade = move_axes_to_input},
    {.name = "Transpose", .make = make<Transpose>},
    {.name = "Unsqueeze", .make = make<Unsqueeze>, .inputs = 2, .upgrade = move_axes_to_input},
};

}  // namespace

std::span<const Definition> shape_operators() { return kOperators; }

}  // namespace redshank::ops
