#include "ops/operator.h"

#include <algorithm>
#include <utility>

#include "base/element_count.h"
#include "base/rank.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

constexpr TypeSet kTrackedTypes{kIntegers, ElementType::Bool};

/// The number of elements, if it is known and small enough to track.
std::optional<Index> tracked_count(const Fact& fact) {
  if (!kTrackedTypes.contains(fact.type) || !fact.shape) return std::nullopt;
  const Dim count = product(*fact.shape);
  return below(count, kMostTrackedElements + 1) ? std::optional(count.number()) : std::nullopt;
}

}  // namespace

Setup::Setup(const Node& node)
    : uses(node.inputs.size()), output_types(node.outputs.size()), node_(node) {}

ElementType Setup::type(std::size_t i, TypeSet served) const {
  const Edge& input = *node_.inputs[i];
  if (!served.contains(input.type)) {
    fail(ErrorCode::NotImplemented, "is not implemented for {} as input {}.", to_string(input.type),
         i);
  }
  return input.type;
}

ElementType Setup::common_type(std::size_t first, std::size_t last, TypeSet served) const {
  const Edge& model = *node_.inputs[first];
  for (std::size_t i = first + 1; i < last; ++i) {
    if (const Edge* other = node_.input(i); other != nullptr && other->type != model.type) {
      fail(ErrorCode::InvalidGraph, "needs inputs of one type, but '{}' is {} and '{}' is {}.",
           model.name, to_string(model.type), other->name, to_string(other->type));
    }
  }
  return type(first, served);
}

void Setup::check_types(std::initializer_list<std::size_t> inputs, TypeSet served) const {
  for (const std::size_t i : inputs) {
    if (has_input(i)) type(i, served);
  }
}

void Setup::require_inputs(std::initializer_list<std::size_t> inputs) const {
  for (const std::size_t i : inputs) {
    if (!has_input(i)) fail(ErrorCode::InvalidGraph, "cannot do without input {}.", i);
  }
}

ValueType Setup::value_type(std::size_t i) {
  uses[i].any_kind = true;
  return node_.inputs[i]->value_type();
}

ElementType Setup::type_attribute(std::string_view name, TypeSet served,
                                  ElementType fallback) const {
  const Index number = fallback == ElementType::Undefined ? attributes().get<Index>(name)
                                                          : attributes().get<Index>(name, 0);
  if (!std::in_range<int>(number) ||
      (number != 0 && !kAllTypes.contains(static_cast<ElementType>(number)))) {
    fail(ErrorCode::NotImplemented, "has the unknown element type {} as '{}'.", number, name);
  }

  const ElementType type = number == 0 ? fallback : static_cast<ElementType>(number);
  if (!served.contains(type)) {
    fail(ErrorCode::NotImplemented, "is not implemented for {} as '{}'.", to_string(type), name);
  }
  return type;
}

std::size_t Setup::choice(std::string_view name,
                          std::initializer_list<std::string_view> choices) const {
  const auto* const given = attributes().find<std::string>(name);
  if (given == nullptr) return 0;
  const auto* const found = std::ranges::find(choices, *given);
  if (found == choices.end())
    fail(ErrorCode::InvalidGraph, "has the unknown {} '{}'.", name, *given);
  return found - choices.begin();
}

void Setup::output(std::size_t i, ValueType type) {
  if (has_output(i)) output_types[i] = std::move(type);
}

void Setup::shape_input(std::size_t i, TypeSet served) {
  if (!has_input(i)) return;
  type(i, served);
  uses[i] = {.by_rule = true, .by_step = false};
}

std::optional<Shape> Inference::elements(std::size_t i) const {
  const Fact& fact = *inputs_[i];
  if (fact.constant) return to_shape(read_integers(fact.constant));
  if (fact.elements) return fact.elements;
  if (const std::optional<Index> count = tracked_count(fact)) return Shape(*count, Dim::unknown());
  return std::nullopt;
}

std::optional<Extents> Inference::integers(std::size_t i) const {
  if (constant(i)) return read_integers(constant(i));
  const std::optional<Shape> dims = elements(i);
  return dims ? to_numbers(*dims) : std::nullopt;
}

Dim Inference::element(std::size_t i) const {
  const std::optional<Shape> all = elements(i);
  return all ? (*all)[0] : Dim::unknown();
}

bool Inference::tracks_elements() const {
  const auto from_shapes = [](const Fact* fact) { return fact != nullptr && fact->elements; };
  const auto small = [](const Fact* fact) { return fact == nullptr || tracked_count(*fact); };
  return std::ranges::any_of(inputs_, from_shapes) && std::ranges::all_of(inputs_, small);
}

void Inference::output(std::size_t i, Shape shape) {
  if (i >= outputs_.size() || outputs_[i] == nullptr) return;
  Extents known;
  for (const Dim dim : shape) known.push_back(dim.is_number() ? dim.number() : 1);
  if (!element_count(known)) {
    fail(ErrorCode::InvalidArgument,
         "would make a tensor of shape {}, but sizes may not be negative, nor multiply to more "
         "than {}.",
         to_string(shape), kMostElements);
  }
  outputs_[i]->shape = std::move(shape);
}

void Inference::output_elements(std::size_t i, Shape elements) {
  if (i < outputs_.size() && outputs_[i] != nullptr &&
      std::ssize(elements) <= kMostTrackedElements) {
    outputs_[i]->elements = std::move(elements);
  }
}

std::string Inference::describe(std::size_t i) const {
  return text("'{}' {}", node_.inputs[i]->name, to_string(shape(i)));
}

void Inference::require_rank(std::size_t i, std::size_t least, std::size_t most) const {
  if (rank(i) >= least && rank(i) <= most) return;
  std::string wanted = std::to_string(least);
  if (most != least) wanted += most == kAnyRank ? " or more" : text(" to {}", most);
  fail(ErrorCode::InvalidArgument, "needs {} to have rank {}.", describe(i), wanted);
}

void Inference::require_shape(std::size_t i, const Shape& wanted) const {
  if (has_input(i) && shapes_differ(shape(i), wanted)) {
    fail(ErrorCode::InvalidArgument, "needs {} to have the shape {}.", describe(i),
         to_string(wanted));
  }
}

void Inference::require_single(std::size_t i) const {
  if (has_input(i) && differ(product(shape(i)), 1))
    fail(ErrorCode::InvalidArgument, "needs {} to be a single value.", describe(i));
}

Shape Inference::broadcast_inputs(std::size_t first, std::size_t last) const {
  Shape result = shape(first);
  for (std::size_t i = first + 1; i < last; ++i) {
    if (!broadcast_into(result, shape(i))) continue;

    // Some one earlier input is to blame.
    for (std::size_t other = first; other < i; ++other) {
      Shape pair = shape(other);
      if (const std::optional<std::size_t> axis = broadcast_into(pair, shape(i))) {
        fail(ErrorCode::InvalidArgument, "cannot broadcast {} with {} on axis {}.", describe(other),
             describe(i), *axis);
      }
    }
  }
  return result;
}

std::size_t resolve_axis(Index axis, std::size_t rank) {
  const auto count = static_cast<Index>(rank);
  if (axis < -count || axis >= count) {
    fail(ErrorCode::InvalidArgument, "has the axis {}, which is out of range for rank {}.", axis,
         rank);
  }
  return axis < 0 ? axis + count : axis;
}

AxisOrder resolve_axes(std::span<const Index> axes, std::size_t rank) {
  if (axes.size() > kHighestRank)
    fail(ErrorCode::InvalidArgument, "names {} axes, but the limit is {}.", axes.size(),
         kHighestRank);

  AxisOrder resolved;
  for (const Index axis : axes) {
    const std::size_t next = resolve_axis(axis, rank);
    if (resolved.contains(next)) {
      fail(ErrorCode::InvalidArgument, "names axis {} twice in {}.", next, to_string(axes));
    }
    resolved.push_back(next);
  }
  return resolved;
}

bool shapes_differ(const Shape& a, const Shape& b) {
  return !std::ranges::equal(a, b, [](Dim x, Dim y) { return !differ(x, y); });
}

std::optional<std::size_t> broadcast_into(Shape& shape, std::span<const Dim> other) {
  if (shape.size() < other.size()) {
    Shape longer(other.size() - shape.size(), 1);
    longer.append(shape);
    shape = std::move(longer);
  }

  std::size_t axis = shape.size() - other.size();
  for (const Dim dim : other) {
    if (differ(shape[axis], dim) && shape[axis] != 1 && dim != 1) return axis;
    shape[axis] = broadcast(shape[axis], dim);
    ++axis;
  }
  return std::nullopt;
}

Extents Binding::integers(std::size_t i) const { return read_integers(constant(i)); }

const Layout& Binding::broadcast_input(std::size_t i, const Extents& shape) {
  inputs[i].layout = {shape, input(i).broadcast_strides(shape)};
  return input(i);
}

const Layout& Binding::dense_input(std::size_t i) {
  return dense_input(i, row_major(input(i).rank()));
}

const Layout& Binding::dense_input(std::size_t i, const AxisOrder& order) {
  Input& operand = inputs[i];
  if (!operand.copied_from && !operand.layout.is_dense(order))
    operand.copied_from = operand.layout.strides;
  operand.layout = Layout::dense(operand.layout.shape, order);
  return operand.layout;
}

void Binding::dense_inputs(std::initializer_list<std::size_t> which) {
  for (const std::size_t i : which) {
    if (has_input(i)) dense_input(i);
  }
}

Index Binding::input_rows(std::size_t i, const AxisOrder& order) {
  if (const std::optional<Index> stride = input(i).row_stride(order)) return *stride;
  return dense_input(i, order).shape[order.back()];
}

template <typename Acceptable>
const Layout& Binding::place_output(std::size_t i, const AxisOrder& order, Acceptable acceptable) {
  Output& output = outputs[i];
  if (const Offer offer = output.offer; offer.shape != nullptr) {
    output.layout.strides =
        offer.strides != nullptr
            ? *offer.strides
            : Layout::dense(*offer.shape, offer.row_major ? row_major(order.size()) : order)
                  .strides;
    output.took_offer = acceptable(output.layout);
  }
  if (!output.took_offer) output.layout = Layout::dense(output.layout.shape, order);
  return output.layout;
}

const Layout& Binding::dense_output(std::size_t i) {
  return dense_output(i, row_major(output_shape(i).size()));
}

const Layout& Binding::dense_output(std::size_t i, const AxisOrder& order) {
  return place_output(i, order, [&](const Layout& layout) { return layout.is_dense(order); });
}

void Binding::dense_outputs(std::initializer_list<std::size_t> which) {
  for (const std::size_t i : which) {
    if (has_output(i)) dense_output(i);
  }
}

Index Binding::output_rows(std::size_t i, const AxisOrder& order) {
  const auto is_matrix = [&](const Layout& layout) { return layout.row_stride(order).has_value(); };
  return place_output(i, order, is_matrix).row_stride(order).value_or(0);
}

const Layout& Binding::strided_output(std::size_t i, const AxisOrder& order) {
  return place_output(i, order, [](const Layout&) { return true; });
}

void Binding::view(std::size_t i, Extents strides, Index offset) {
  outputs[i].layout.strides = std::move(strides);
  outputs[i].view_offset = offset;
}

Tensor Preparation::take(std::size_t i) {
  const Edge* input = node.input(i);
  if (input == nullptr || !input->constant) return {};
  uses[i].by_step = false;
  return input->constant;
}

void move_attribute_to_input(Graph& graph, Node& node, const std::string& name, std::size_t index) {
  const auto entry = node.attributes.entries().find(name);
  if (entry == node.attributes.entries().end()) return;

  Tensor value;
  if (const auto* integer = std::get_if<Index>(&entry->second)) {
    value = scalar_of(*integer);
  } else if (const auto* real = std::get_if<float>(&entry->second)) {
    value = scalar_of(*real);
  } else if (const auto* reals = std::get_if<Floats>(&entry->second)) {
    value = tensor_of<float>(Extents{std::ssize(*reals)}, *reals);
  } else {
    value = vector_of(node.attributes.get<Integers>(name));
  }
  graph.set_input(node, index, graph.add_constant(name, std::move(value)));
  node.attributes.erase(name);
}

}  // namespace redshank::ops
