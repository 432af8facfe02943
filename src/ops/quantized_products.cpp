// Products of quantised tensors, as products of wider ones in which every sum is exact.

#include <algorithm>

#include "ops/composite.h"
#include "ops/quantize.h"

namespace redshank::ops {
namespace {

constexpr TypeSet kBytes{ElementType::Int8, ElementType::UInt8};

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
      if (differ(product(in.shape(0)), 1))
        fail(ErrorCode::InvalidArgument, "needs {} to be a single value.", in.describe(0));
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

/// Adds an AlignParameter.
Edge* align(Expansion& parts, std::vector<Edge*> inputs, Index axis = 0) {
  const std::optional<Shape>& shape = inputs[0]->shape;
  if (shape && shape->empty()) return inputs[0];
  return parts.add({.op_type = "AlignParameter",
                    .domain = std::string(kInternalDomain),
                    .attributes = {{"axis", axis}},
                    .inputs = std::move(inputs)},
                   1)[0];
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

  /// In int32 or in float64, which holds any sum of fewer than 2^37 products of bytes.
  Edge* multiply(Expansion& parts, Edge* bias = nullptr) const {
    Edge* const a = parts.input(a_.codes);
    Edge* const b = parts.input(b_.codes);
    const bool in_integers = !convolves_ && kBytes.contains(a->type) && kBytes.contains(b->type);
    const ElementType type = in_integers ? ElementType::Int32 : ElementType::Float64;

    const auto centred = [&](Factor factor, std::optional<Index> axis) {
      Edge* const codes = parts.input(factor.codes);
      Edge* const zero_point = parts.input(factor.zero_point);
      if (zero_point == nullptr) return parts.cast(codes, type);
      Edge* const aligned =
          axis ? align(parts, {zero_point, codes}, *axis) : align(parts, {zero_point});
      return parts.add("Sub", {parts.cast(codes, type), parts.cast(aligned, type)});
    };

    if (!convolves_) return parts.add("MatMul", {centred(a_, kRows), centred(b_, kColumns)});
    return parts.add("Conv",
                     {centred(a_, std::nullopt), centred(b_, 0),
                      bias != nullptr ? parts.cast(bias, type) : bias},
                     parts.node().attributes);
  }

 private:
  Factor a_;
  Factor b_;
  bool convolves_;
};

/// MatMulInteger and ConvInteger.
class IntegerProduct final : public QuantizedProduct {
 public:
  explicit IntegerProduct(Setup& setup) : QuantizedProduct(setup, {0, 2}, {1, 3}, kBytes) {
    setup.output(0, ElementType::Int32);
  }

  void expand(Expansion& parts) const override {
    // By way of int64, a sum that is too large wraps, as MatMul's does.
    Edge* const sums = multiply(parts);
    Edge* const whole = convolves() ? parts.cast(sums, ElementType::Int64) : sums;
    parts.output(0, parts.cast(whole, ElementType::Int32));
  }
};

/// QLinearMatMul and QLinearConv.
class QLinearProduct final : public QuantizedProduct {
 public:
  explicit QLinearProduct(Setup& setup)
      : QuantizedProduct(setup, {kA, kAZeroPoint}, {kB, kBZeroPoint}, kCodes) {
    for (const std::size_t scale : {kAScale, kBScale, kYScale})
      setup.type(scale, {ElementType::Float32, kNarrowFloats});
    if (setup.has_input(kBias)) setup.type(kBias, ElementType::Int32);
    setup.output(0, setup.type(kYZeroPoint, kCodes));
  }

  void expand(Expansion& parts) const override {
    constexpr ElementType kReal = ElementType::Float64;
    Edge* const a = parts.input(kA);
    Edge* const b = parts.input(kB);
    Edge* const sums = parts.cast(multiply(parts, parts.input(kBias)), kReal);

    Edge* a_scale = parts.cast(parts.input(kAScale), kReal);
    Edge* b_scale = parts.cast(parts.input(kBScale), kReal);
    a_scale = convolves() ? align(parts, {a_scale}) : align(parts, {a_scale, a, b}, kRows);
    b_scale =
        convolves() ? align(parts, {b_scale, sums}, 1) : align(parts, {b_scale, b, a}, kColumns);

    Edge* const product = parts.add("Mul", {sums, parts.add("Mul", {a_scale, b_scale})});
    parts.output(0, parts.add("QuantizeLinear",
                              {product, align(parts, {parts.input(kYScale)}),
                               align(parts, {parts.input(kYZeroPoint)})},
                              {{"precision", static_cast<Index>(kReal)}}));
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

  static constexpr TypeSet kCodes{kBytes, ElementType::Float8E4M3FN, ElementType::Float8E4M3FNUZ,
                                  ElementType::Float8E5M2, ElementType::Float8E5M2FNUZ};
};

}  // namespace

std::unique_ptr<Operator> make_integer_product(Setup& setup) { return make<IntegerProduct>(setup); }
std::unique_ptr<Operator> make_qlinear_product(Setup& setup) { return make<QLinearProduct>(setup); }
std::unique_ptr<Operator> make_align_parameter(Setup& setup) { return make<AlignParameter>(setup); }

}  // namespace redshank::ops
