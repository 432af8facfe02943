// Matrix products. One whose right side is a constant matrix becomes Linear, which packs it once.

#include "ops/matmul.h"

#include <array>

#include "compute/matmul.h"
#include "compute/weight_store.h"
#include "ops/composite.h"
#include "ops/epilogue.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

class MatMul final : public Operator {
 public:
  explicit MatMul(Setup& setup) { setup.output(0, setup.common_type(0, 2, ElementType::Float32)); }

  void infer(Inference& in) const override {
    const std::optional<Shape> shape = product_shape(in.shape(0), in.shape(1));
    if (!shape)
      fail(ErrorCode::InvalidArgument, "cannot multiply {} by {}.", in.describe(0), in.describe(1));
    in.output(0, *shape);
  }

  Step bind(Binding& binding) const override {
    Layout a = contiguous_rows(binding, 0);
    Layout b = binding.input(1);
    Layout c = binding.dense_output(0);

    // A vector is a matrix of one column on the right, and of one row on the left.
    const auto add_axis = [](Layout& layout, std::size_t axis) {
      layout.shape.insert_at(axis, 1);
      layout.strides.insert_at(axis, 1);
    };
    if (b.rank() == 1) {
      add_axis(b, 1);
      add_axis(c, c.rank());
    }
    if (a.rank() == 1) {
      add_axis(a, 0);
      add_axis(c, c.rank() - 1);
    }

    const std::span<const Index> stack = c.shape.slice(0, c.rank() - 2);
    compute::BatchedMatMul product(stacked(a, stack), stacked(b, stack), c, binding.threads());
    binding.scratch(product.scratch_bytes());
    binding.describe("batched gemm",
                     2 * static_cast<double>(c.size()) * static_cast<double>(a.shape.back()));
    return [product = std::move(product)](const Call& call) {
      product(call.input<float>(0), call.input<float>(1), call.output<float>(0), call.scratch,
              call.crew);
    };
  }
};

class Gemm final : public CompositeOperator {
 public:
  explicit Gemm(Setup& setup)
      : transpose_{setup.attributes().flag("transA"), setup.attributes().flag("transB")},
        any_rank_(setup.opset() >= 29),
        alpha_(setup.attributes().get<float>("alpha", 1)),
        beta_(setup.attributes().get<float>("beta", 1)) {
    setup.output(0, setup.common_type(0, 3, ElementType::Float32));
  }

  void infer(Inference& in) const override {
    Shape sides[2];
    for (std::size_t i = 0; i < 2; ++i) {
      if (i == 1 || !any_rank_) in.require_rank(i, 2);
      in.require_rank(i, 1, kAnyRank);
      for (const Index axis : axes_of(i, in.rank(i))) sides[i].push_back(in.shape(i)[axis]);
    }
    const std::optional<Shape> shape = product_shape(sides[0], sides[1]);
    if (!shape)
      fail(ErrorCode::InvalidArgument, "cannot multiply {} by {}.", in.describe(0), in.describe(1));

    Shape sum = *shape;
    if (in.has_input(2) && (broadcast_into(sum, in.shape(2)) ||
                            !std::ranges::equal(sum, *shape, std::not_fn(differ)))) {
      fail(ErrorCode::InvalidArgument, "cannot broadcast {} to {}.", in.describe(2),
           to_string(*shape));
    }
    in.output(0, *shape);
  }

  void expand(Expansion& parts) const override {
    const auto side = [&](std::size_t i) {
      Edge* const input = parts.input(i);
      if (!transpose_[i]) return input;
      return parts.add("Transpose", {input},
                       {{"perm", axes_of(i, input->shape ? input->shape->size() : 2)}});
    };
    const auto scaled = [&](Edge* edge, float factor) {
      return factor == 1 ? edge : parts.add("Mul", {edge, parts.scalar(factor, edge->type)});
    };

    Edge* result = scaled(parts.add("MatMul", {side(0), side(1)}), alpha_);
    if (parts.input(2) != nullptr && beta_ != 0)
      result = parts.add("Add", {result, scaled(parts.input(2), beta_)});
    parts.output(0, result);
  }

 private:
  /// The axes of input i in the order in which it is multiplied.
  [[nodiscard]] Integers axes_of(std::size_t i, std::size_t rank) const {
    const AxisOrder order =
        transpose_[i] && rank >= 2 ? with_innermost(rank, rank - 2) : row_major(rank);
    return {order.begin(), order.end()};
  }

  std::array<bool, 2> transpose_;
  bool any_rank_;  // of input 0
  float alpha_;
  float beta_;
};

/// epilogue(input 0 * weights). The weights are input 1, and to its right any inputs after the
/// residual: constant matrices of one type, all but the last a multiple of 32 wide. The residual
/// has every column, and may broadcast either way on the other axes.
class Linear final : public Operator {
 public:
  explicit Linear(Setup& setup) : epilogue_(read_epilogue(setup.node())) {
    parts_.push_back(1);
    for (std::size_t i = kResidualInput + 1; i < setup.input_count(); ++i) parts_.push_back(i);
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    Shape shape = in.shape(0);
    if (shape.empty() || differ(shape.back(), in.shape(1)[0])) {
      fail(ErrorCode::InvalidArgument, "cannot multiply {} by {}.", in.describe(0), in.describe(1));
    }

    shape.back() = 0;
    for (const std::size_t part : parts_) shape.back() = shape.back() + in.shape(part)[1];
    if (const Shape product = shape;
        in.has_input(kResidualInput) && broadcast_into(shape, in.shape(kResidualInput))) {
      fail(ErrorCode::InvalidArgument, "cannot broadcast its product {} with {}.",
           to_string(product), in.describe(kResidualInput));
    }
    in.output(0, shape);
  }

  void prepare(Preparation& preparation) override {
    std::vector<Tensor> matrices;
    std::string key = "matrix";
    for (const std::size_t part : parts_) {
      matrices.push_back(preparation.take(part));
      weights_.columns += matrices.back().shape()[1];
      key += ' ' + preparation.key(part);
    }
    weights_.depth = matrices[0].shape()[0];
    weights_.type = compute::weight_type(matrices[0].type());

    weights_.data = preparation.store.get(key, weights_.bytes(), [&](std::byte* panels) {
      for (const Tensor& matrix : matrices) {
        compute::pack_matrix(matrix, panels, preparation.crew);
        panels += weights_.offset(matrix.shape()[1]);
      }
    });
  }

  Step bind(Binding& binding) const override {
    Extents shape = binding.output_shape(0);
    const AxisOrder order = row_major(shape.size());
    const Index rows = checked_product(shape.slice(0, shape.size() - 1));
    shape.back() = weights_.depth;
    binding.broadcast_input(0, shape);

    const Index input_stride = binding.input_rows(0, order);
    const Index output_stride = binding.output_rows(0, order);
    const kernels::Epilogue epilogue = bind_epilogue(epilogue_, binding, order);
    const compute::Blocking blocking(rows, weights_.columns, weights_.depth, binding.threads());
    binding.describe(
        rows <= 3 ? "gemv" : "gemm",
        2 * static_cast<double>(rows) * static_cast<double>(weights_.columns * weights_.depth));

    return [=, this](const Call& call) {
      compute::multiply(blocking, {call.input<float>(0), input_stride}, weights_,
                        {call.output<float>(0), output_stride}, call_epilogue(epilogue, call),
                        call.crew);
    };
  }

 private:
  kernels::Epilogue epilogue_;
  SmallVector<std::size_t> parts_;
  compute::PackedMatrix weights_;
};

constexpr Definition kOperators[] = {
    {.name = "Gemm", .make = make<Gemm>, .inputs = {2, 3}},
    {.name = "Linear", .make = make<Linear>, .inputs = {2, kAnyNumber}, .domain = kInternalDomain},
    {.name = "MatMul", .make = make<MatMul>, .inputs = 2},
};

}  // namespace

std::optional<Shape> product_shape(Shape a, Shape b) {
  if (a.empty() || b.empty()) return std::nullopt;
  const bool has_rows = a.size() > 1;
  const bool has_columns = b.size() > 1;
  if (!has_rows) a.insert_at(0, 1);
  if (!has_columns) b.push_back(1);

  Shape shape(a.slice(0, a.size() - 2));
  if (differ(a.back(), b[b.size() - 2]) || broadcast_into(shape, b.slice(0, b.size() - 2)))
    return std::nullopt;
  if (has_rows) shape.push_back(a[a.size() - 2]);
  if (has_columns) shape.push_back(b.back());
  return shape;
}

const Layout& contiguous_rows(Binding& binding, std::size_t i) {
  const Layout& layout = binding.input(i);
  return layout.shape.back() <= 1 || layout.strides.back() == 1 ? layout : binding.dense_input(i);
}

Layout stacked(const Layout& matrices, std::span<const Index> stack) {
  Extents shape(stack);
  shape.append(matrices.shape.slice(matrices.rank() - 2));
  Extents strides = matrices.broadcast_strides(shape);
  return {std::move(shape), std::move(strides)};
}

std::span<const Definition> matmul_operators() { return kOperators; }

}  // namespace redshank::ops
