// Einsum and Det.

#include "compute/contraction.h"

#include <algorithm>
#include <map>

#include "compute/convert.h"
#include "compute/determinant.h"
#include "ops/composite.h"
#include "ops/equation.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using compute::Label;
using compute::Labels;
using compute::Subscripts;

Equation read_equation(const Setup& setup) {
  return {setup.attributes().get<std::string>("equation"), setup.input_count()};
}

Shape contracted_shape(const Equation& equation, const Inference& in) {
  SmallVector<std::size_t> ranks;
  for (std::size_t i = 0; i < in.input_count(); ++i) ranks.push_back(in.rank(i));
  const Subscripts subscripts = equation.subscripts(ranks);

  std::map<Label, Shape> sizes;
  for (std::size_t i = 0; i < in.input_count(); ++i) {
    const Labels& labels = subscripts.inputs[i];
    const Shape& shape = in.shape(i);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      if (differ(shape[axis], shape[std::ranges::find(labels, labels[axis]) - labels.begin()])) {
        fail(ErrorCode::InvalidArgument, "cannot take a diagonal of {}, whose sides differ.",
             in.describe(i));
      }
      Shape& size = sizes[labels[axis]];
      if (broadcast_into(size, shape.slice(axis, axis + 1))) {
        fail(ErrorCode::InvalidArgument, "needs axis {} of {} to have the size {}.", axis,
             in.describe(i), size[0].number());
      }
    }
  }

  Shape shape;
  for (const Label label : subscripts.output) shape.append(sizes[label]);
  return shape;
}

/// An Einsum that is planned at bind, when its sizes and strides are known.
class Contract final : public Operator {
 public:
  explicit Contract(Setup& setup) : equation_(read_equation(setup)), type_(setup.type(0)) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { in.output(0, contracted_shape(equation_, in)); }

  Step bind(Binding& binding) const override {
    std::vector<Layout> inputs;
    SmallVector<std::size_t> ranks;
    for (const Binding::Input& input : binding.inputs) {
      inputs.push_back(input.layout);
      ranks.push_back(input.layout.rank());
    }
    const Subscripts subscripts = equation_.subscripts(ranks);

    const auto is_kept = [&](Label label) { return subscripts.output.contains(label); };
    if (inputs.size() == 1 && std::ranges::all_of(subscripts.inputs[0], is_kept)) {
      binding.view(0, compute::strides_along(subscripts.output, subscripts.inputs[0], inputs[0]));
      return {};
    }

    compute::Contraction contraction(type_, subscripts, inputs, binding.threads());
    binding.dense_output(0, contraction.output_order());
    binding.scratch(contraction.scratch_bytes());
    binding.describe("by pairs", contraction.flops());
    return [contraction = std::move(contraction)](const Call& call) {
      contraction(call.inputs, call.outputs[0], call.scratch, call.crew);
    };
  }

 private:
  Equation equation_;
  ElementType type_;
};

/// An Einsum of two operands that comes to views and one MatMul, which the passes can pack and
/// fuse.
class PlainEinsum {
 public:
  PlainEinsum(const Equation& equation, Edge* first, Edge* second, Shape first_shape,
              Shape second_shape) {
    const Subscripts subscripts = equation.subscripts({{first_shape.size(), second_shape.size()}});
    left_ = {first, subscripts.inputs[0], std::move(first_shape)};
    right_ = {second, subscripts.inputs[1], std::move(second_shape)};
    output_ = subscripts.output;
    if (first->constant && !second->constant) std::swap(left_, right_);

    for (const Label label : output_) {
      if (!left_.labels.contains(label)) {
        columns_.push_back(label);
      } else {
        (right_.labels.contains(label) ? stack_ : rows_).push_back(label);
      }
    }
    for (const Label label : left_.labels) {
      if (!output_.contains(label) && right_.labels.contains(label) && !depth_.contains(label))
        depth_.push_back(label);
    }
  }

  [[nodiscard]] bool applies() const {
    const std::size_t shared = stack_.size() + depth_.size();
    const bool has_other_axes = left_.labels.size() != shared + rows_.size() ||
                                right_.labels.size() != shared + columns_.size();
    if (has_other_axes || depth_.empty() || columns_.empty() ||
        left_.sizes(depth_) != right_.sizes(depth_)) {
      return false;
    }

    // Only constant weights are packed once for all their rows, however many axes those lie on.
    const bool has_weights = right_.edge->constant && stack_.empty();
    if (!has_weights) return rows_.size() == 1 && depth_.size() == 1 && columns_.size() == 1;
    return right_.edge->constant.size() > 0;
  }

  Edge* expand(Expansion& parts) const {
    Edge* left = transposed(parts, left_.edge, left_.labels, {stack_, rows_, depth_});
    Edge* right = transposed(parts, right_.edge, right_.labels, {stack_, depth_, columns_});

    // A zero in a Reshape's target keeps the size of that axis.
    const auto reshaped = [&](Edge* edge, std::size_t kept, const Shape& rest) {
      Extents target(kept, 0);
      for (const Dim size : rest) target.push_back(size.number());
      return parts.add("Reshape", {edge, parts.integers(target)});
    };
    const Dim depth = product(right_.sizes(depth_));
    const Shape columns = right_.sizes(columns_);
    if (depth_.size() > 1) left = reshaped(left, rows_.size(), {depth});
    if (depth_.size() > 1 || columns_.size() > 1)
      right = reshaped(right, 0, {depth, product(columns)});

    Edge* result = parts.add("MatMul", {left, right});
    if (columns_.size() > 1) result = reshaped(result, rows_.size(), columns);

    Labels labels = stack_;
    labels.append(rows_);
    labels.append(columns_);
    return transposed(parts, result, labels, {output_});
  }

 private:
  struct Side {
    Edge* edge = nullptr;
    Labels labels{};
    Shape shape{};

    [[nodiscard]] Shape sizes(const Labels& wanted) const {
      Shape result;
      for (const Label label : wanted) result.push_back(shape[axis_of(label, labels)]);
      return result;
    }
  };

  static Index axis_of(Label label, const Labels& labels) {
    return std::ranges::find(labels, label) - labels.begin();
  }

  static Edge* transposed(Expansion& parts, Edge* edge, const Labels& from,
                          std::initializer_list<Labels> to) {
    Integers permutation;
    for (const Labels& group : to) {
      for (const Label label : group) permutation.push_back(axis_of(label, from));
    }
    return std::ranges::is_sorted(permutation)
               ? edge
               : parts.add("Transpose", {edge}, {{"perm", permutation}});
  }

  Side left_;
  Side right_;
  Labels output_;
  Labels stack_;
  Labels rows_;
  Labels depth_;
  Labels columns_;
};

class Einsum final : public CompositeOperator {
 public:
  explicit Einsum(Setup& setup)
      : equation_(read_equation(setup)),
        type_(setup.common_type(0, setup.input_count(), kNumbers)) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { in.output(0, contracted_shape(equation_, in)); }

  void expand(Expansion& parts) const override {
    // Integers wrap, so the low bits of a wider result are right.
    const ElementType working = compute::kProductTypes.contains(type_) ? type_ : ElementType::Int32;
    std::vector<Edge*> inputs;
    for (Edge* const input : parts.node().inputs) inputs.push_back(parts.cast(input, working));
    parts.output(0, parts.cast(contract(parts, inputs), type_));
  }

 private:
  Edge* contract(Expansion& parts, const std::vector<Edge*>& inputs) const {
    const std::optional<Shape>& first = inputs.front()->shape;
    const std::optional<Shape>& last = inputs.back()->shape;
    if (inputs.size() == 2 && first && last) {
      const PlainEinsum plain(equation_, inputs[0], inputs[1], *first, *last);
      if (plain.applies()) return plain.expand(parts);
    }
    return parts.add_internal("Contract", inputs, parts.node().attributes)[0];
  }

  Equation equation_;
  ElementType type_;
};

class Det final : public Operator {
 public:
  explicit Det(Setup& setup) : type_(setup.type(0, kFloats)) { setup.output(0, type_); }

  void infer(Inference& in) const override {
    in.require_rank(0, 2, kAnyRank);
    const Shape& shape = in.shape(0);
    if (differ(shape.back(), shape[shape.size() - 2]))
      fail(ErrorCode::InvalidArgument, "needs square matrices, but has {}.", in.describe(0));
    in.output(0, Shape(shape.slice(0, shape.size() - 2)));
  }

  Step bind(Binding& binding) const override {
    constexpr Index kElementsPerTask = 4096;
    const Index side = binding.dense_input(0).shape.back();
    const Index count = binding.dense_output(0).size();
    const Index area = side * side;
    const Index seat_size = compute::whole_lines(area);
    binding.scratch(checked_multiply(seat_size, binding.threads() * Index{sizeof(double)}));

    return [=, type = type_](const Call& call) {
      const auto size = static_cast<Index>(size_of(type));
      call.crew.for_ranges(
          count, kElementsPerTask / (area + 1), [&](Index first, Index last, int seat) {
            const std::span matrix(static_cast<double*>(call.scratch) + seat * seat_size, area);
            for (Index i = first; i < last; ++i) {
              compute::convert(type, call.input<std::byte>(0) + i * area * size,
                               ElementType::Float64, matrix.data(), area);
              const double result = compute::determinant(matrix, side);
              compute::convert(ElementType::Float64, &result, type,
                               call.output<std::byte>(0) + i * size, 1);
            }
          });
    };
  }

 private:
  ElementType type_;
};

constexpr Definition kOperators[] = {
    {.name = "Contract",
     .make = make<Contract>,
     .inputs = {1, kAnyNumber},
     .domain = kInternalDomain},
    {.name = "Det", .make = make<Det>},
    {.name = "Einsum",
     .make = make<Einsum>,
     .inputs = {1, kAnyNumber},
     .note = "An axis of size 1 broadcasts under any label, and ellipses may differ in rank. An "
             "ellipsis that the output leaves out is summed over."},
};

}  // namespace

std::span<const Definition> contraction_operators() { return kOperators; }

}  // namespace redshank::ops
