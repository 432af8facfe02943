// Operators that rank or sort elements.

#include <algorithm>

#include "compute/copy.h"
#include "compute/indexed_loop.h"
#include "compute/top_k.h"
#include "compute/unique.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

class TopK final : public Operator {
 public:
  explicit TopK(Setup& setup)
      : type_(setup.type(0, kNumbers)),
        axis_(setup.attributes().get<Index>("axis", -1)),
        largest_(setup.attributes().flag("largest", true)) {
    setup.shape_input(1);
    setup.output(0, type_);
    setup.output(1, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    if (differ(product(in.shape(1)), 1))
      fail(ErrorCode::InvalidArgument, "needs one value for k, but has {}.", in.describe(1));
    const Dim k = in.element(1);

    Shape shape = in.shape(0);
    const std::size_t axis = resolve_axis(axis_, shape.size());
    if (below(k, 0) || (k.is_number() && below(shape[axis], k.number()))) {
      fail(ErrorCode::InvalidArgument, "cannot choose {} elements on axis {} of {}.", k.number(),
           axis, in.describe(0));
    }
    shape[axis] = k;
    in.output(0, shape);
    in.output(1, shape);
  }

  Step bind(Binding& binding) const override {
    const Layout& input = binding.input(0);
    const std::size_t axis = resolve_axis(axis_, input.rank());
    AxisOrder order = input.order();
    order.erase_at(std::ranges::find(order, axis) - order.begin());
    order.push_back(axis);

    const compute::TopK top{.type = type_,
                            .rows = input.size() / input.shape[axis],
                            .columns = input.shape[axis],
                            .row_stride = binding.input_rows(0, order),
                            .k = binding.output_shape(0)[axis],
                            .largest = largest_};
    binding.dense_output(0, order);
    binding.dense_output(1, order);
    binding.scratch(top.scratch_bytes(binding.threads()));
    binding.describe("top k", binding.input(0).size());
    return [top](const Call& call) {
      top(call.inputs[0], call.outputs[0], call.output<Index>(1), call.scratch, call.crew);
    };
  }

 private:
  ElementType type_;
  Index axis_;
  bool largest_;
};

class Unique final : public DataDependentOperator {
 public:
  explicit Unique(Setup& setup) : sorted_(setup.attributes().flag("sorted", true)) {
    if (const auto* const axis = setup.attributes().find<Index>("axis")) axis_ = *axis;
    setup.output(0, setup.type(0));
    for (const std::size_t i : {1, 2, 3}) setup.output(i, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    Shape shape = axis_ ? in.shape(0) : Shape{product(in.shape(0))};
    const std::size_t axis = resolve_axis(axis_.value_or(0), shape.size());
    in.output(2, {shape[axis]});
    shape[axis] = Dim::unknown();
    in.output(0, shape);
    in.output(1, {Dim::unknown()});
    in.output(3, {Dim::unknown()});
  }

  void compute(const Invocation& call) const override {
    Tensor input = call.tensor(0);
    if (!axis_) input = view_of(input, Layout::dense(Extents{input.size()}));
    const std::size_t axis = resolve_axis(axis_.value_or(0), input.shape().size());

    const Tensor items = with_axis_outermost(input, axis, call.crew);
    const Index count = input.shape()[axis];
    const compute::Groups groups = compute::group_equal_items(
        items.type(), items.data(), count, count > 0 ? items.size() / count : 0, sorted_);

    call.output(0, take(input, axis, groups.firsts, call.crew));
    call.output(1, vector_of(groups.firsts));
    if (call.outputs.size() > 2) call.output(2, vector_of(groups.of_item));
    call.output(3, vector_of(groups.sizes));
  }

 private:
  static Tensor with_axis_outermost(const Tensor& dense, std::size_t axis, Crew& crew) {
    if (axis == 0) return dense;
    AxisOrder order = row_major(dense.shape().size());
    order.erase_at(axis);
    order.insert_at(0, axis);
    return compute::dense_copy(view_of(dense, layout_of(dense).permuted(order)), crew);
  }

  static Tensor take(const Tensor& input, std::size_t axis, std::span<const Index> places,
                     Crew& crew) {
    Extents shape(input.shape());
    shape[axis] = std::ssize(places);
    Tensor output = Tensor::allocate(input.type(), shape);
    if (output.size() == 0) return output;

    const auto addressing = compute::Addressing::of_slices(
        layout_of(input), axis, Layout::dense(Extents{std::ssize(places)}));
    compute::IndexedLoop(layout_of(output), addressing, ElementType::Int64)
        .gather(size_of(input.type()), input.data(), places.data(), output.data(), crew);
    return output;
  }

  std::optional<Index> axis_;  // without one, the input is flattened
  bool sorted_;
};

/// Before opset 10, k was an attribute.
void move_k_to_input(Graph& graph, Node& node) {
  if (node.opset < 10) move_attribute_to_input(graph, node, "k", 1);
}

constexpr Definition kOperators[] = {
    {.name = "TopK",
     .make = make<TopK>,
     .inputs = 2,
     .outputs = 2,
     .upgrade = move_k_to_input,
     .note = "NaN is larger than any number. The results are sorted even if `sorted` is 0."},
    {.name = "Unique",
     .make = make<Unique>,
     .outputs = {1, 4},
     .widening = Widening::Never,
     .note = "All NaNs are one value, which sorts last. Strings sort by their UTF-8 bytes."},
};

}  // namespace

std::span<const Definition> ordering_operators() { return kOperators; }

}  // namespace redshank::ops
