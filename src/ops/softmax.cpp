// Operators that share a total of one among the elements of each line.

#include "ops/softmax.h"

#include <algorithm>

#include "compute/extremes.h"
#include "compute/softmax.h"
#include "ops/lines.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

class Softmax final : public Operator {
 public:
  Softmax(Setup& setup, bool logarithm)
      : logarithm_(logarithm), type_(setup.type(0, kFloats)), axes_(setup.attributes()) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    axes_.resolve(in.rank(0));
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const InputLines input = input_lines(binding, axes_.resolve(binding.input(0).rank()));
    binding.dense_output(0, input.order);
    binding.allow_in_place(0);

    binding.describe(input.lines.are_rows() ? "softmax rows" : "softmax columns");
    return [this, lines = input.lines](const Call& call) {
      compute::softmax(logarithm_, type_, lines, call.inputs[0], call.outputs[0], call.crew);
    };
  }

 private:
  bool logarithm_;
  ElementType type_;
  SoftmaxAxes axes_;
};

class Hardmax final : public Operator {
 public:
  explicit Hardmax(Setup& setup) : type_(setup.type(0, kFloats)), axes_(setup.attributes()) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    axes_.resolve(in.rank(0));
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const AxisOrder axes = axes_.resolve(binding.input(0).rank());
    // Ties go to the first in row-major order, so that must be the order along a line.
    if (axes.size() > 1) binding.dense_input(0);
    const InputLines input = input_lines(binding, axes);
    binding.dense_output(0, input.order);
    binding.allow_in_place(0);
    binding.scratch(checked_multiply(input.lines.count(), sizeof(Index)));

    return [this, lines = input.lines](const Call& call) {
      auto* const places = static_cast<Index*>(call.scratch);
      compute::find_extremes({}, type_, lines, call.inputs[0], places, call.crew);
      visit_type<kFloats>(type_, [&]<typename T>(std::type_identity<T>) {
        mark(lines, places, call.output<T>(0), call.crew);
      });
    };
  }

 private:
  template <typename T>
  static void mark(const compute::Lines& lines, const Index* places, T* out, Crew& crew) {
    const Index plane = lines.length * lines.inner;
    crew.for_ranges(lines.outer, compute::grain_of(plane), [&](Index first, Index last, int) {
      for (Index o = first; o < last; ++o) {
        std::fill_n(out + o * plane, plane, 0);
        for (Index i = 0; i < lines.inner; ++i)
          out[o * plane + places[o * lines.inner + i] * lines.inner + i] = 1;
      }
    });
  }

  ElementType type_;
  SoftmaxAxes axes_;
};

/// Before opset 13, the input was seen as a matrix whose rows begin at `axis`.
void state_flattening(Graph& /*graph*/, Node& node) {
  if (node.opset >= 13) return;
  node.attributes.set("axis", node.attributes.get<Index>("axis", 1));
  node.attributes.set("flatten", Index{1});
}

constexpr Definition kOperators[] = {
    {.name = "Hardmax",
     .make = make<Hardmax>,
     .upgrade = state_flattening,
     .note = "NaN is larger than any number."},
    {.name = "LogSoftmax", .make = make<Softmax, true>, .upgrade = state_flattening},
    {.name = "Softmax", .make = make<Softmax, false>, .upgrade = state_flattening},
};

}  // namespace

AxisOrder SoftmaxAxes::resolve(std::size_t rank) const {
  const std::size_t axis = resolve_axis(axis_, rank);
  return flatten_ ? axes_from(axis, rank) : AxisOrder{axis};
}

std::span<const Definition> softmax_operators() { return kOperators; }

}  // namespace redshank::ops
