// Matrix products. One whose right side is a constant matrix becomes Linear, which packs it once.

#include "ops/matmul.h"

#include <array>
#include <cmath>

#include "compute/matmul.h"
#include "compute/weight_store.h"
#include "ops/composite.h"
#include "ops/epilogue.h"
#include "ops/fused_products.h"
#include "ops/microsoft.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

class MatMul final : public Operator {
 public:
  explicit MatMul(Setup& setup) : type_(setup.common_type(0, 2, compute::kProductTypes)) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { infer_product(in); }

  Step bind(Binding& binding) const override {
    const auto [a, b, c] = bind_product(binding);
    compute::BatchedMatMul product(a, b, c, binding.threads(), type_);
    binding.scratch(product.scratch_bytes());
    binding.describe("batched gemm",
                     2 * static_cast<double>(c.size()) * static_cast<double>(a.shape.back()));
    return [product = std::move(product)](const Call& call) {
      product(call.input<void>(0), call.input<void>(1), call.output<void>(0), call.scratch,
              call.crew);
    };
  }

 private:
  ElementType type_;
};

/// How Gemm reads one side of its product.
struct Side {
  bool transposed;
  bool any_rank;

  /// The axes in the order in which they are multiplied.
  [[nodiscard]] AxisOrder order(std::size_t rank) const {
    return transposed && rank >= 2 ? with_innermost(rank, rank - 2) : row_major(rank);
  }

  [[nodiscard]] Shape shape(const Inference& in, std::size_t i) const {
    in.require_rank(i, any_rank ? 1 : 2, any_rank ? kAnyRank : 2);
    Shape result;
    for (const std::size_t axis : order(in.rank(i))) result.push_back(in.shape(i)[axis]);
    return result;
  }
};

/// A view of a side of a Gemm whose rank is not known until the run.
class GemmSide final : public Operator {
 public:
  explicit GemmSide(Setup& setup)
      : side_{setup.attributes().flag("transposed"), setup.attributes().flag("any_rank")} {
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override { in.output(0, side_.shape(in, 0)); }

  Step bind(Binding& binding) const override {
    binding.view(0, binding.input(0).permuted(side_.order(binding.input(0).rank())).strides);
    return {};
  }

 private:
  Side side_;
};

class Gemm final : public CompositeOperator {
 public:
  explicit Gemm(Setup& setup)
      : sides_{{{setup.attributes().flag("transA"), setup.opset() >= 29},
                {setup.attributes().flag("transB"), false}}},
        alpha_(setup.attributes().get<float>("alpha", 1)),
        beta_(setup.attributes().get<float>("beta", 1)) {
    setup.output(0, setup.common_type(0, 3, compute::kProductTypes));
  }

  void infer(Inference& in) const override {
    const std::optional<Shape> shape =
        product_shape(sides_[0].shape(in, 0), sides_[1].shape(in, 1));
    if (!shape)
      fail(ErrorCode::InvalidArgument, "cannot multiply {} by {}.", in.describe(0), in.describe(1));

    Shape sum = *shape;
    if (in.has_input(2) && (broadcast_into(sum, in.shape(2)) || shapes_differ(sum, *shape))) {
      fail(ErrorCode::InvalidArgument, "cannot broadcast {} to {}.", in.describe(2),
           to_string(*shape));
    }
    in.output(0, *shape);
  }

  void expand(Expansion& parts) const override {
    const ElementType type = parts.input(0)->type;
    Edge* const addend = beta_ != 0 ? parts.input(2) : nullptr;

    // Integers stay exact unless a factor is a fraction.
    const bool is_exact =
        kIntegers.contains(type) && is_whole(alpha_) && (addend == nullptr || is_whole(beta_));
    const ElementType working = is_exact || kFloats.contains(type) ? type : ElementType::Float64;
    const auto scaled = [&](Edge* edge, float factor) {
      Edge* const term = parts.cast(edge, working);
      if (factor == 1) return term;
      Edge* const scalar = parts.scalar(factor, is_exact ? ElementType::Int64 : working);
      return parts.add("Mul", {term, parts.cast(scalar, working)});
    };

    Edge* result = scaled(parts.add("MatMul", {side(parts, 0), side(parts, 1)}), alpha_);
    if (addend != nullptr) result = parts.add("Add", {result, scaled(addend, beta_)});
    parts.output(0, parts.cast(result, type));
  }

 private:
  static bool is_whole(float factor) {
    return std::trunc(factor) == factor && std::abs(factor) < 0x1p63F;
  }

  Edge* side(Expansion& parts, std::size_t i) const {
    Edge* const input = parts.input(i);
    const auto [transposed, any_rank] = sides_[i];
    if (!input->shape) {
      return parts.add_internal(
          "GemmSide", {input},
          {{"transposed", Index{transposed ? 1 : 0}}, {"any_rank", Index{any_rank ? 1 : 0}}})[0];
    }
    if (!transposed) return input;
    const AxisOrder order = sides_[i].order(input->shape->size());
    return parts.add("Transpose", {input}, {{"perm", Integers(order.begin(), order.end())}});
  }

  std::array<Side, 2> sides_;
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
    Dim columns = 0;
    for (const std::size_t part : parts_) columns = columns + in.shape(part)[1];
    in.output(0, linear_shape(in, columns));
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
    weights_.rounded = preparation.liberties.narrowing && compute::can_round(weights_.depth);
    weights_.type =
        weights_.rounded ? compute::WeightType::BFloat16 : compute::weight_type(matrices[0].type());

    weights_.data = preparation.store.get(key, weights_.bytes(), [&](std::byte* panels) {
      for (const Tensor& matrix : matrices) {
        compute::pack_matrix(matrix, panels, preparation.crew, weights_.rounded);
        panels += weights_.offset(matrix.shape()[1]);
      }
    });
  }

  Step bind(Binding& binding) const override {
    const Index rows = broadcast_rows(binding, weights_.depth);
    const AxisOrder order = row_major(binding.output_shape(0).size());
    const Index input_stride = binding.input_rows(0, order);
    const Index output_stride = binding.output_rows(0, order);
    const kernels::Epilogue epilogue = bind_epilogue(epilogue_, binding, order);
    const compute::Blocking blocking(rows, weights_.columns, weights_.depth, binding.threads());
    const std::string_view algorithm = rows <= 3 ? "gemv" : "gemm";
    binding.describe(
        weights_.rounded ? "gemm, bfloat16" : algorithm,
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
    {.name = "FusedGemm", .make = make_fused_gemm, .inputs = {2, 3}, .domain = kMicrosoftDomain},
    {.name = "FusedMatMul",
     .make = make_fused_matmul,
     .inputs = 2,
     .domain = kMicrosoftDomain,
     .note = "`transBatchA` and `transBatchB` need their input's rank to be known at load. "
             "`transA` also applies when B is a vector, where ONNX Runtime reads A as if it were "
             "stored the other way."},
    {.name = "Gemm",
     .make = make<Gemm>,
     .inputs = {2, 3},
     .note = "Integers are exact and wrap if `alpha` and `beta` are whole numbers. Otherwise the "
             "exact product is scaled and summed in float64, and the result is truncated."},
    {.name = "GemmSide", .make = make<GemmSide>, .domain = kInternalDomain},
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

Shape with_residual(const Inference& in, const Shape& product) {
  Shape shape = product;
  if (in.has_input(kResidualInput) && broadcast_into(shape, in.shape(kResidualInput))) {
    fail(ErrorCode::InvalidArgument, "cannot broadcast its product {} with {}.", to_string(product),
         in.describe(kResidualInput));
  }
  return shape;
}

Shape linear_shape(const Inference& in, Dim columns) {
  Shape shape = in.shape(0);
  if (shape.empty() || differ(shape.back(), in.shape(1)[0])) {
    fail(ErrorCode::InvalidArgument, "cannot multiply {} by {}.", in.describe(0), in.describe(1));
  }

  shape.back() = columns;
  return with_residual(in, shape);
}

Index broadcast_rows(Binding& binding, Index depth) {
  Extents shape = binding.output_shape(0);
  shape.back() = depth;
  binding.broadcast_input(0, shape);
  return checked_product(shape.slice(0, shape.size() - 1));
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

void infer_product(Inference& in) {
  const std::optional<Shape> shape = product_shape(in.shape(0), in.shape(1));
  if (!shape)
    fail(ErrorCode::InvalidArgument, "cannot multiply {} by {}.", in.describe(0), in.describe(1));
  in.output(0, *shape);
}

ProductLayouts bind_product(Binding& binding) {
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
  return {stacked(a, stack), stacked(b, stack), c};
}

std::span<const Definition> matmul_operators() { return kOperators; }

}  // namespace redshank::ops
