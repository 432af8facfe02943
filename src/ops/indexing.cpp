// Operators that read or write the elements that indices or a mask choose, and one that finds
// indices.

#include "compute/copy.h"
#include "compute/nonzero.h"
#include "compute/scatter.h"
#include "ops/addressing.h"
#include "ops/composite.h"
#include "ops/data_dependent.h"
#include "ops/registry.h"
#include "ops/time_axis.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Addressing;
using compute::IndexedLoop;

template <typename Indexing>
class Gathering : public Operator {
 public:
  explicit Gathering(Setup& setup)
      : indexing_(setup.attributes()),
        element_size_(size_of(setup.type(0))),
        index_type_(setup.type(1, kIndices)) {
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    if (const std::optional<Shape> shape = indexing_.shape(in)) in.output(0, *shape);
  }

  Step bind(Binding& binding) const override {
    const Addressing addresses = indexing_.addressing(binding.input(0), binding.input(1));
    const AxisOrder order = Layout{binding.output_shape(0), addresses.data_strides}.order();
    binding.describe_as_lookup();
    return [loop = IndexedLoop(binding.strided_output(0, order), addresses, index_type_),
            size = element_size_](const Call& call) {
      loop.gather(size, call.inputs[0], call.inputs[1], call.outputs[0], call.crew);
    };
  }

 protected:
  [[nodiscard]] const Indexing& indexing() const { return indexing_; }

 private:
  Indexing indexing_;
  std::size_t element_size_;
  ElementType index_type_;
};

/// With one constant index, as in `qkv[0]` and `hidden[:, -1]`, this is a view.
class Gather final : public Gathering<BySlices> {
 public:
  explicit Gather(Setup& setup) : Gathering(setup) {
    const Tensor& indices = setup.node().inputs[1]->constant;
    is_view_ = indices && indices.size() == 1;
    if (is_view_) setup.shape_input(1);
  }

  void infer(Inference& in) const override {
    Gathering::infer(in);
    if (in.rank(0) != 1 || !in.tracks_elements()) return;

    const std::optional<Shape> data = in.elements(0);
    const std::optional<Extents> indices = in.integers(1);
    if (!data || !indices) return;
    Shape elements;
    for (const Index index : *indices)
      elements.push_back((*data)[compute::resolve_index(index, std::ssize(*data))]);
    in.output_elements(0, elements);
  }

  Step bind(Binding& binding) const override {
    if (!is_view_) return Gathering::bind(binding);

    const Addressing addresses =
        indexing().addressing(binding.input(0), layout_of(binding.constant(1)));
    const Index place = compute::resolve_index(binding.integers(1)[0], addresses.chosen.shape[0]);
    binding.view(0, addresses.data_strides, place * addresses.chosen.strides[0]);
    return {};
  }

 private:
  bool is_view_;
};

template <typename Indexing>
class Scattering final : public Operator {
 public:
  explicit Scattering(Setup& setup) : indexing_(setup.attributes()) {
    form_.reduction = static_cast<compute::ScatterReduction>(
        setup.choice("reduction", {"none", "add", "mul", "max", "min", "mean"}));
    form_.type = setup.type(0, compute::Scatter::types_for(form_.reduction));
    form_.index_type = setup.type(1, kIndices);
    if (setup.type(2) != form_.type) {
      fail(ErrorCode::InvalidGraph, "cannot write {} updates to {} data.", to_string(setup.type(2)),
           to_string(form_.type));
    }
    setup.output(0, form_.type);
  }

  void infer(Inference& in) const override {
    if (const std::optional<Shape> shape = indexing_.shape(in)) in.require_shape(2, *shape);
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const Layout& data = binding.input(0);
    const Layout& output = binding.dense_output(0, data.order());
    binding.allow_in_place(0);
    const compute::Copy copy(output.shape, data.strides, output.strides, size_of(form_.type));
    compute::Scatter scatter(form_, output.size(), binding.dense_input(2),
                             indexing_.addressing(output, binding.input(1)), binding.threads());
    binding.scratch(scatter.scratch_bytes());

    return [copy, scatter = std::move(scatter)](const Call& call) {
      if (call.outputs[0] != call.inputs[0]) copy(call.inputs[0], call.outputs[0], call.crew);
      scatter(call.outputs[0], call.inputs[1], call.inputs[2], call.scratch, call.crew);
    };
  }

 private:
  Indexing indexing_;
  compute::Scatter::Form form_;
};

class NonZero final : public DataDependentOperator {
 public:
  explicit NonZero(Setup& setup) {
    setup.type(0);
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    in.output(0, {std::ssize(in.shape(0)), Dim::unknown()});
  }

  void compute(const Invocation& call) const override {
    call.output(0, compute::find_nonzero(call.tensor(0), call.crew));
  }
};

class Compress final : public CompositeOperator {
 public:
  explicit Compress(Setup& setup) {
    if (const auto* const axis = setup.attributes().find<Index>("axis")) axis_ = *axis;
    setup.type(1, ElementType::Bool);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(1, 1);
    if (axis_) resolve_axis(*axis_, in.rank(0));
  }

  void expand(Expansion& parts) const override {
    Edge* const data =
        axis_ ? parts.input(0) : parts.add("Reshape", {parts.input(0), parts.integers({-1})});
    Edge* const places =
        parts.add("Squeeze", {parts.add("NonZero", {parts.input(1)}), parts.integers({0})});
    parts.output(0, parts.add("Gather", {data, places}, {{"axis", axis_.value_or(0)}}));
  }

 private:
  std::optional<Index> axis_;  // without one, the input is flattened
};

template <typename Indexing>
constexpr Definition scatter(std::string_view name) {
  return {
      .name = name,
      .make = make<Scattering<Indexing>>,
      .inputs = 3,
      .note = "Updates to one element apply in order, so without a reduction the last one wins."};
}

constexpr Definition kOperators[] = {
    {.name = "Compress", .make = make<Compress>, .inputs = 2},
    {.name = "Gather", .make = make<Gather>, .inputs = 2},
    {.name = "GatherElements", .make = make<Gathering<ByElements>>, .inputs = 2},
    {.name = "GatherND", .make = make<Gathering<ByTuples>>, .inputs = 2},
    {.name = "NonZero",
     .make = make<NonZero>,
     .note = "For a scalar the result has no rows, as the standard says. ONNX Runtime's has one."},
    {.name = "ReverseSequence", .make = make_reverse_sequence, .inputs = 2},
    scatter<ByElements>("Scatter"),
    scatter<ByElements>("ScatterElements"),
    scatter<ByTuples>("ScatterND"),
    {.name = "TensorScatter", .make = make_tensor_scatter, .inputs = {2, 3}},
};

}  // namespace

std::span<const Definition> indexing_operators() { return kOperators; }

}  // namespace redshank::ops
