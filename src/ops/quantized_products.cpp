// Products of quantised tensors. Constant weights go to the integer operators. Any others are
// multiplied as floats, in sums so short that they are exact.

#include <algorithm>

#include "base/buffer.h"
#include "compute/lines.h"
#include "compute/matmul.h"
#include "compute/scalar.h"
#include "ops/composite.h"
#include "ops/integer.h"
#include "ops/matmul.h"
#include "ops/quantize.h"

namespace redshank::ops {
namespace {

// This many products of bytes, less their zero points, sum to 2^24 at most, so float32 holds them.
constexpr Index kExactDepth = 258;

// The axes of a matrix.
constexpr Index kRows = -2;
constexpr Index kColumns = -1;

/// Views a scale or a zero point so that it broadcasts to where it applies, and checks that it
/// does. As an operator, it can wait for ranks that are unknown at load.
///
/// Input 0 is the parameter, which must be a single value if it is alone. It may instead have a
/// value for each place on `axis` of input 1 and, if that is a stack of matrices, for each matrix.
/// If input 2 is there, the view is for the matrix product of inputs 1 and 2.
class AlignParameter final : public Operator {
 public:
  explicit AlignParameter(Setup& setup) : axis_(setup.attributes().get<Index>("axis", 0)) {
    for (std::size_t i = 1; i < setup.input_count(); ++i) setup.ignore_elements(i);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    if (in.rank(0) == 0 || !in.has_input(1) || in.rank(1) < 2) {
      in.require_single(0);
      in.output(0, {});
      return;
    }

    const std::size_t axis = resolve_axis(axis_, in.rank(1));
    Shape shape = in.shape(0);
    if (in.rank(0) == 1) {
      while (shape.size() < in.rank(1) - axis) shape.push_back(1);
    }
    if (!fits(shape, in.shape(1)) || (axis_ >= 0 && in.rank(0) > 1)) {
      fail(ErrorCode::InvalidArgument,
           "needs {} to have one value, or one for each along axis {} of {}.", in.describe(0), axis,
           in.describe(1));
    }
    in.output(0, in.has_input(2) && in.rank(2) == 1 ? without_summed_axis(shape) : shape);
  }

  Step bind(Binding& binding) const override {
    binding.dense_input(0);
    binding.view(0, Layout::dense(binding.output_shape(0)).strides);
    return {};
  }

 private:
  /// Whether a place, counted from the end, is the axis that a matrix product sums over.
  [[nodiscard]] bool is_summed(Index place) const {
    return axis_ < 0 && place == kRows + kColumns - axis_;
  }

  [[nodiscard]] bool fits(const Shape& parameter, const Shape& operand) const {
    if (parameter.size() > operand.size()) return false;
    for (Index place = -std::ssize(parameter); place < 0; ++place) {
      const Dim own = parameter.end()[place];
      if (differ(own, 1) && (is_summed(place) || differ(own, operand.end()[place]))) return false;
    }
    return true;
  }

  /// A product with a vector lacks the axis that would stand in its place.
  [[nodiscard]] Shape without_summed_axis(const Shape& shape) const {
    Shape rest;
    for (Index place = -std::ssize(shape); place < 0; ++place) {
      if (!is_summed(place)) rest.push_back(shape.end()[place]);
    }
    return rest;
  }

  Index axis_;
};

/// MatMul of float32 whole numbers that are no larger than 255. The result is exact modulo 2^32, as
/// int32, or is that rounded to float32.
class ExactMatMul final : public Operator {
 public:
  explicit ExactMatMul(Setup& setup)
      : type_(setup.type_attribute("to", {ElementType::Int32, ElementType::Float32})) {
    setup.output(0, type_);
  }

  void infer(Inference& in) const override { infer_product(in); }

  Step bind(Binding& binding) const override {
    const ProductLayouts whole = bind_product(binding);
    const Index depth = whole.a.shape.back();
    const Index count = whole.c.size();
    binding.describe("batched gemm", 2 * static_cast<double>(count) * static_cast<double>(depth));

    const auto product_of = [&](Index slice_depth) {
      auto [a, b, c] = whole;
      a.shape.back() = b.shape.end()[kRows] = slice_depth;
      return compute::BatchedMatMul(a, b, c, binding.threads());
    };
    const Index slices = std::max<Index>(ceil_div(depth, kExactDepth), 1);
    const compute::BatchedMatMul full = product_of(std::min(depth, kExactDepth));
    const compute::BatchedMatMul last = product_of(depth - (slices - 1) * kExactDepth);

    // The scratch holds one slice's products, the sums so far, and then the products' own.
    const bool is_direct = slices == 1 && type_ == ElementType::Float32;
    const Index plane = is_direct ? 0 : round_up(checked_multiply(count, 4), kCacheLine);
    binding.scratch(2 * plane + std::max(full.scratch_bytes(), last.scratch_bytes()));

    return [=, this, b_stride = whole.b.strides.end()[kRows]](const Call& call) {
      auto* const scratch = static_cast<std::byte*>(call.scratch);
      auto* const terms = is_direct ? call.output<float>(0) : reinterpret_cast<float*>(scratch);
      auto* const sums = type_ == ElementType::Int32
                             ? call.output<std::int32_t>(0)
                             : reinterpret_cast<std::int32_t*>(scratch + plane);

      for (Index slice = 0; slice < slices; ++slice) {
        const Index start = slice * kExactDepth;
        const bool is_last = slice + 1 == slices;
        (is_last ? last : full)(call.input<float>(0) + start,
                                call.input<float>(1) + start * b_stride, terms, scratch + 2 * plane,
                                call.crew);
        if (is_direct) return;

        call.crew.for_ranges(
            count, compute::grain_of(1), [&](Index first, Index end, int /*seat*/) {
              if (slice == 0) std::fill(sums + first, sums + end, 0);
              for (Index i = first; i < end; ++i)
                sums[i] = compute::kAdd(sums[i], static_cast<std::int32_t>(terms[i]));
              if (is_last && type_ == ElementType::Float32)
                std::transform(sums + first, sums + end, call.output<float>(0) + first,
                               [](std::int32_t sum) { return static_cast<float>(sum); });
            });
      }
    };
  }

 private:
  ElementType type_;
};

/// Adds an AlignParameter.
Edge* align(Expansion& parts, std::vector<Edge*> inputs, Index axis = 0) {
  const std::optional<Shape>& shape = inputs[0]->shape;
  if (shape && shape->empty()) return inputs[0];

  // Without the operands, a constant folds.
  if (is_single(inputs[0])) inputs.resize(1);
  return parts.add_internal("AlignParameter", std::move(inputs), {{"axis", axis}})[0];
}

/// Where a node has an operand and its zero point.
struct Factor {
  std::size_t codes;
  std::size_t zero_point;
};

/// Multiplies two factors, less their zero points, by MatMul or by Conv.
class QuantizedProduct : public CompositeOperator {
 protected:
  QuantizedProduct(Setup& setup, Factor a, Factor b, TypeSet served)
      : a_(a), b_(b), convolves_(setup.node().op_type.find("Conv") != std::string::npos) {
    for (const Factor factor : {a, b}) {
      const ElementType type = setup.type(factor.codes, served);
      if (setup.has_input(factor.zero_point) && setup.type(factor.zero_point) != type) {
        fail(ErrorCode::InvalidGraph, "needs input {}, a zero point, to be {}, not {}.",
             factor.zero_point, to_string(type), to_string(setup.type(factor.zero_point)));
      }
    }
  }

  [[nodiscard]] bool convolves() const { return convolves_; }

  /// Adds the exact sums of two factors of bytes, modulo 2^32, and gives them as int32 or float32.
  Edge* multiply_bytes(Expansion& parts, ElementType type, Edge* bias = nullptr) const {
    if (has_constant_weights(parts)) return parts.cast(by_integers(parts, bias), type);
    if (convolves_) return parts.cast(with_bias(parts, convolve_floats(parts), bias), type);
    return parts.add_internal("ExactMatMul", centred(parts, ElementType::Float32),
                              {{"to", static_cast<Index>(type)}})[0];
  }

  /// Float64 holds any sum of fewer than 2^37 products of bytes.
  Edge* multiply_in_float64(Expansion& parts, Edge* bias = nullptr) const {
    std::vector<Edge*> inputs = centred(parts, ElementType::Float64);
    if (!convolves_) return parts.add("MatMul", inputs);
    if (bias != nullptr) inputs.push_back(parts.cast(bias, ElementType::Float64));
    return parts.add("Conv", inputs, parts.node().attributes);
  }

  /// Whether IntegerLinear or IntegerConv can take the weights and their zero points.
  [[nodiscard]] bool has_constant_weights(const Expansion& parts) const {
    const Tensor& weights = parts.input(b_.codes)->constant;
    if (!weights || weights.size() == 0) return false;
    const std::size_t rank = weights.shape().size();
    if (convolves_ ? rank < 3 || rank > kMostFastRank : rank != 2) return false;

    const Edge* const zero_point = parts.input(b_.zero_point);
    return zero_point == nullptr ||
           (zero_point->constant && (is_single(zero_point) || zero_point->shape == outputs(parts)));
  }

  /// The shape of a vector with an element for each output of constant weights.
  [[nodiscard]] Shape outputs(const Expansion& parts) const {
    return {parts.input(b_.codes)->constant.shape()[convolves_ ? 0 : 1]};
  }

 private:
  Edge* by_integers(Expansion& parts, Edge* bias) const {
    Edge* const zero_point = parts.input(a_.zero_point);
    const bool by_row = !convolves_ && !is_single(zero_point);
    const bool takes_bias = bias != nullptr && bias->constant && bias->shape == outputs(parts);

    Node product{.op_type = convolves_ ? "IntegerConv" : "IntegerLinear",
                 .domain = std::string(kInternalDomain),
                 .attributes = parts.node().attributes,
                 .inputs = std::vector<Edge*>(kIntegerInputCount)};
    product.inputs[kIntegerX] = parts.input(a_.codes);
    product.inputs[kIntegerWeights] = parts.input(b_.codes);
    if (!by_row)
      product.inputs[kIntegerXZeroPoint] =
          is_single(zero_point) ? zero_point : align(parts, {zero_point});
    product.inputs[kIntegerWZeroPoint] = parts.input(b_.zero_point);
    product.inputs[kIntegerBias] = takes_bias ? bias : nullptr;
    write_epilogue(product, {});
    write_integer_output(product, {});

    Edge* const sums = parts.add(std::move(product), 1)[0];
    if (by_row) return parts.add("Sub", {sums, share_of_zero_points(parts)});
    return with_bias(parts, sums, takes_bias ? nullptr : bias);
  }

  /// What the first factor's zero points, one for each row, add to the sums of a matrix product.
  Edge* share_of_zero_points(Expansion& parts) const {
    Edge* const columns = parts.add(
        "ReduceSum", {centred(parts, b_, kColumns, ElementType::Int32), parts.integers({0})},
        {{"keepdims", Index{0}}});
    Edge* const rows = align(parts, {parts.input(a_.zero_point), parts.input(a_.codes)}, kRows);
    return parts.add("Mul", {parts.cast(rows, ElementType::Int32), columns});
  }

  static Edge* with_bias(Expansion& parts, Edge* sums, Edge* bias) {
    return bias != nullptr ? parts.add("Add", {sums, align(parts, {bias, sums}, 1)}) : sums;
  }

  /// Gives int32. A deep convolution is a sum of shallow ones, each over some of the channels.
  Edge* convolve_floats(Expansion& parts) const {
    const std::optional<Shape>& image = parts.input(a_.codes)->shape;
    const std::optional<Shape>& weights = parts.input(b_.codes)->shape;
    const std::optional<Extents> filter =
        weights && weights->size() >= 3 ? to_numbers(weights->slice(1)) : std::nullopt;
    const Index channels = filter ? (*filter)[0] : 0;
    const Index slice =
        filter ? kExactDepth / std::max<Index>(checked_product(filter->slice(1)), 1) : 0;

    // Each slice takes nodes, and the sizes of weights that are an input cost a file nothing.
    constexpr Index kMostSlices = 1024;
    const bool can_slice = channels <= kMostSlices * slice &&
                           parts.node().attributes.get<Index>("group", 1) == 1 && image &&
                           image->size() >= 2 && (*image)[1] == channels;

    // By way of int64, a sum that is too large wraps.
    if (slice == 0 || (channels > slice && !can_slice))
      return parts.cast(parts.cast(multiply_in_float64(parts), ElementType::Int64),
                        ElementType::Int32);

    Attributes attributes = parts.node().attributes;
    attributes.set(std::string(kExactSums), Index{1});
    const auto convolve = [&](const std::vector<Edge*>& inputs) {
      return parts.cast(parts.add("Conv", inputs, attributes), ElementType::Int32);
    };
    const std::vector<Edge*> factors = centred(parts, ElementType::Float32);
    if (channels <= slice) return convolve(factors);

    Edge* sums = nullptr;
    for (Index first = 0; first < channels; first += slice) {
      const auto part_of = [&](Edge* factor) {
        return parts.add("Slice", {factor, parts.integers({first}), parts.integers({first + slice}),
                                   parts.integers({1})});
      };
      Edge* const terms = convolve({part_of(factors[0]), part_of(factors[1])});
      sums = sums != nullptr ? parts.add("Add", {sums, terms}) : terms;
    }
    return sums;
  }

  /// A factor, less its zero point, which may vary along `axis`.
  static Edge* centred(Expansion& parts, Factor factor, std::optional<Index> axis,
                       ElementType type) {
    Edge* const codes = parts.input(factor.codes);
    Edge* const zero_point = parts.input(factor.zero_point);
    if (type == ElementType::Float32 && !codes->constant && is_single(zero_point))
      return parts.add("DequantizeLinear", {codes, parts.scalar(1, type), zero_point});
    if (zero_point == nullptr) return parts.cast(codes, type);

    Edge* const aligned =
        axis ? align(parts, {zero_point, codes}, *axis) : align(parts, {zero_point});
    return parts.add("Sub", {parts.cast(codes, type), parts.cast(aligned, type)});
  }

  std::vector<Edge*> centred(Expansion& parts, ElementType type) const {
    return {centred(parts, a_, convolves_ ? std::nullopt : std::optional(kRows), type),
            centred(parts, b_, convolves_ ? 0 : kColumns, type)};
  }

  Factor a_;
  Factor b_;
  bool convolves_;
};

/// MatMulInteger and ConvInteger.
class IntegerProduct final : public QuantizedProduct {
 public:
  explicit IntegerProduct(Setup& setup) : QuantizedProduct(setup, {0, 2}, {1, 3}, kByteCodes) {
    setup.output(0, ElementType::Int32);
  }

  void expand(Expansion& parts) const override {
    parts.output(0, multiply_bytes(parts, ElementType::Int32));
  }
};

/// QLinearMatMul and QLinearConv.
class QLinearProduct final : public QuantizedProduct {
 public:
  explicit QLinearProduct(Setup& setup)
      : QuantizedProduct(setup, {kA, kAZeroPoint}, {kB, kBZeroPoint}, kCodes) {
    for (const std::size_t scale : {kAScale, kBScale, kYScale})
      setup.type(scale, {ElementType::Float32, kNarrowFloats});
    setup.check_types({kBias}, ElementType::Int32);
    setup.output(0, setup.type(kYZeroPoint, kCodes));
  }

  void expand(Expansion& parts) const override {
    Edge* const a = parts.input(kA);
    Edge* const b = parts.input(kB);
    const bool in_bytes = kByteCodes.contains(a->type) && kByteCodes.contains(b->type);
    const ElementType real = in_bytes ? ElementType::Float32 : ElementType::Float64;
    Edge* const sums = in_bytes ? multiply_bytes(parts, real, parts.input(kBias))
                                : multiply_in_float64(parts, parts.input(kBias));

    Edge* a_scale = parts.cast(parts.input(kAScale), real);
    Edge* b_scale = parts.cast(parts.input(kBScale), real);
    a_scale = convolves() ? align(parts, {a_scale}) : align(parts, {a_scale, a, b}, kRows);
    if (has_constant_weights(parts) && b_scale->shape == outputs(parts)) {
      // In this form it folds.
      Extents along_channels(convolves() ? b->constant.shape().size() - 1 : 1, 1);
      along_channels[0] = -1;
      b_scale = parts.add("Reshape", {b_scale, parts.integers(along_channels)});
    } else {
      b_scale =
          convolves() ? align(parts, {b_scale, sums}, 1) : align(parts, {b_scale, b, a}, kColumns);
    }
    Edge* const y_scale = align(parts, {parts.cast(parts.input(kYScale), real)});

    // The passes move these steps into an integer operator, which rounds just as they do.
    Edge* const factor = parts.add("Div", {parts.add("Mul", {a_scale, b_scale}), y_scale});
    parts.output(0,
                 parts.add("QuantizeLinear",
                           {parts.add("Mul", {sums, factor}), parts.scalar(1, ElementType::Float32),
                            align(parts, {parts.input(kYZeroPoint)})},
                           {{"precision", static_cast<Index>(real)}}));
  }

 private:
  enum Input : std::uint8_t {
    kA,
    kAScale,
    kAZeroPoint,
    kB,
    kBScale,
    kBZeroPoint,
    kYScale,
    kYZeroPoint,
    kBias
  };

  static constexpr TypeSet kCodes{kByteCodes, ElementType::Float8E4M3FN,
                                  ElementType::Float8E4M3FNUZ, ElementType::Float8E5M2,
                                  ElementType::Float8E5M2FNUZ};
};

}  // namespace

std::unique_ptr<Operator> make_integer_product(Setup& setup) { return make<IntegerProduct>(setup); }
std::unique_ptr<Operator> make_qlinear_product(Setup& setup) { return make<QLinearProduct>(setup); }
std::unique_ptr<Operator> make_align_parameter(Setup& setup) { return make<AlignParameter>(setup); }
std::unique_ptr<Operator> make_exact_matmul(Setup& setup) { return make<ExactMatMul>(setup); }

}  // namespace redshank::ops
