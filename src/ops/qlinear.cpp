// The operators that ONNX Runtime's quantiser and optimiser write for eight-bit models. Each is
// spelt out in standard operators, so that one set of passes brings every form of a quantised model
// to the integer kernels.

#include <algorithm>
#include <numeric>

#include "ops/composite.h"
#include "ops/fused_attention.h"
#include "ops/microsoft.h"
#include "ops/quantize.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

/// Throws unless input i, if it is there, is a scalar or a vector of one.
void require_scalar(const Inference& in, std::size_t i) {
  if (in.has_input(i) && (in.rank(i) > 1 || differ(product(in.shape(i)), 1)))
    fail(ErrorCode::InvalidArgument, "needs {} to be a single value.", in.describe(i));
}

Edge* transposed(Expansion& parts, Edge* edge, Integers order) {
  return parts.add("Transpose", {edge}, {{"perm", std::move(order)}});
}

/// The axes of an image with the attribute `channels_last`, which are moved around its operator.
class ChannelOrder {
 public:
  ChannelOrder(const Setup& setup, bool channels_last) {
    if (!channels_last) return;
    const Edge& image = *setup.node().input(0);
    if (!image.shape || image.shape->size() < 3)
      fail(ErrorCode::NotImplemented, "needs '{}' to have a known rank of 3 or more.", image.name);

    to_first_.resize(image.shape->size());
    std::iota(to_first_.begin(), to_first_.end(), 0);
    to_last_ = to_first_;
    std::rotate(to_first_.begin() + 1, to_first_.end() - 1, to_first_.end());
    std::rotate(to_last_.begin() + 1, to_last_.begin() + 2, to_last_.end());
  }
  explicit ChannelOrder(const Setup& setup)
      : ChannelOrder(setup, setup.attributes().flag("channels_last")) {}

  Edge* enter(Expansion& parts, Edge* image) const {
    return to_first_.empty() ? image : transposed(parts, image, to_first_);
  }
  Edge* leave(Expansion& parts, Edge* image) const {
    return to_last_.empty() ? image : transposed(parts, image, to_last_);
  }

 private:
  Integers to_first_;
  Integers to_last_;
};

/// The node's attributes, but for those that only these operators have.
Attributes standard_attributes(const Node& node) {
  Attributes attributes = node.attributes;
  for (const char* name : {"channels_last", "opset"}) attributes.erase(name);
  return attributes;
}

/// QLinearX is the standard X, between a DequantizeLinear of each operand and a QuantizeLinear.
/// An operand is three inputs in a row: codes, a scale and a zero point.
class QLinear final : public CompositeOperator {
 public:
  /// The operands start at input `first`. They end at the result's scale and zero point, which are
  /// at `result`, unless those come before them.
  QLinear(Setup& setup, std::size_t first, std::size_t result) : result_(result), channels_(setup) {
    const std::size_t end = result > first ? result : setup.input_count();
    for (std::size_t i = first; i < end; i += 3) operands_.push_back(i);

    setup.require_inputs({first, result});
    type_ = setup.type(first, kByteCodes);
    for (const std::size_t i : operands_) {
      setup.require_inputs({i, i + 1});
      if (setup.type(i) != type_) {
        fail(ErrorCode::InvalidGraph, "needs input {} to be {}, not {}.", i, to_string(type_),
             to_string(setup.type(i)));
      }
    }
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    for (const std::size_t i : {result_, result_ + 1}) require_scalar(in, i);
    for (const std::size_t operand : operands_) {
      for (const std::size_t i : {operand + 1, operand + 2}) require_scalar(in, i);
    }
  }

  void expand(Expansion& parts) const override {
    const Node& node = parts.node();
    Node real{.op_type = node.op_type.substr(std::string_view("QLinear").size()),
              .opset = node.attributes.get<Index>("opset", kNewestOpset),
              .attributes = standard_attributes(node)};
    if (real.op_type == "Softmax" && !real.attributes.has("axis"))
      real.attributes.set("axis", Index{-1});
    if (real.op_type == "Where") real.inputs.push_back(parts.input(0));
    for (const std::size_t i : operands_) {
      Edge* const codes = channels_.enter(parts, parts.input(i));
      real.inputs.push_back(
          parts.add("DequantizeLinear", {codes, parts.input(i + 1), parts.input(i + 2)}));
    }

    Edge* const codes = parts.add(
        "QuantizeLinear",
        {parts.add(std::move(real), 1)[0], parts.input(result_), parts.input(result_ + 1)},
        {{"output_dtype", static_cast<Index>(type_)}});
    parts.output(0, channels_.leave(parts, codes));
  }

 private:
  std::vector<std::size_t> operands_;
  std::size_t result_;
  ChannelOrder channels_;
  ElementType type_;
};

/// The standard operator of the same inputs, perhaps with its channels last.
class Alias final : public CompositeOperator {
 public:
  Alias(Setup& setup, std::string_view op_type, ElementType result, bool channels_last)
      : op_type_(op_type), channels_(setup, channels_last) {
    setup.output(0, result);
  }

  void expand(Expansion& parts) const override {
    std::vector<Edge*> inputs = parts.node().inputs;
    inputs[0] = channels_.enter(parts, inputs[0]);
    Edge* const result = parts.add(op_type_, std::move(inputs), standard_attributes(parts.node()));
    parts.output(0, channels_.leave(parts, result));
  }

 private:
  std::string op_type_;
  ChannelOrder channels_;
};

std::unique_ptr<Operator> make_quantize(Setup& setup) {
  const ElementType type = setup.has_input(2) ? setup.type(2) : ElementType::UInt8;
  return std::make_unique<Alias>(setup, "QuantizeLinear", type, false);
}

std::unique_ptr<Operator> make_dequantize(Setup& setup) {
  return std::make_unique<Alias>(setup, "DequantizeLinear", setup.type(1), false);
}

std::unique_ptr<Operator> make_convolution(Setup& setup) {
  constexpr std::size_t kResultZeroPoint = 7;
  return std::make_unique<Alias>(setup, "QLinearConv", setup.type(kResultZeroPoint, kByteCodes),
                                 setup.attributes().flag("channels_last"));
}

std::unique_ptr<Operator> make_max_pool(Setup& setup) {
  return std::make_unique<Alias>(setup, "MaxPool", setup.type(0, kByteCodes), true);
}

/// alpha * a_scale * b_scale * (A B + C), from the exact integer sum.
class QGemm final : public CompositeOperator {
 public:
  explicit QGemm(Setup& setup) {
    setup.check_types({kAScale, kBScale, kYScale}, ElementType::Float32);
    if (setup.has_input(kYScale) != setup.has_input(kYZeroPoint))
      fail(ErrorCode::InvalidGraph, "needs both y_scale and y_zero_point, or neither.");
    setup.check_types({kC}, ElementType::Int32);
    setup.output(
        0, setup.has_input(kYScale) ? setup.type(kYZeroPoint, kByteCodes) : ElementType::Float32);
  }

  void infer(Inference& in) const override {
    for (const std::size_t i : {kA, kB}) in.require_rank(i, 2);
    for (const std::size_t i : {kAScale, kAZeroPoint, kYScale, kYZeroPoint}) require_scalar(in, i);
    in.require_rank(kBScale, 0, 1);
    if (in.has_input(kC)) in.require_rank(kC, 0, 2);
  }

  void expand(Expansion& parts) const override {
    const Attributes& attributes = parts.node().attributes;
    const auto side = [&](Input i, std::string_view flag) {
      return attributes.flag(flag) ? transposed(parts, parts.input(i), {1, 0}) : parts.input(i);
    };
    Edge* sums = parts.add("MatMulInteger", {side(kA, "transA"), side(kB, "transB"),
                                             parts.input(kAZeroPoint), parts.input(kBZeroPoint)});
    if (parts.input(kC) != nullptr) sums = parts.add("Add", {sums, parts.input(kC)});

    Edge* const alpha = parts.scalar(attributes.get<float>("alpha", 1), ElementType::Float32);
    Edge* scale =
        parts.add("Mul", {parts.add("Mul", {alpha, parts.input(kAScale)}), parts.input(kBScale)});
    if (parts.input(kYScale) != nullptr) scale = parts.add("Div", {scale, parts.input(kYScale)});

    Edge* result = parts.add("Mul", {parts.cast(sums, ElementType::Float32), scale});
    if (parts.input(kYScale) != nullptr) {
      result = parts.add("QuantizeLinear",
                         {result, parts.scalar(1, ElementType::Float32), parts.input(kYZeroPoint)});
    }
    parts.output(0, result);
  }

 private:
  enum Input : std::size_t {
    kA,
    kAScale,
    kAZeroPoint,
    kB,
    kBScale,
    kBZeroPoint,
    kC,
    kYScale,
    kYZeroPoint
  };
};

class MatMulIntegerToFloat final : public CompositeOperator {
 public:
  explicit MatMulIntegerToFloat(Setup& setup) {
    setup.check_types({kBias}, ElementType::Float32);
    setup.output(0, setup.common_type(kAScale, kBScale + 1, ElementType::Float32));
  }

  void expand(Expansion& parts) const override {
    Edge* const sums = parts.add(
        "MatMulInteger",
        {parts.input(kA), parts.input(kB), parts.input(kAZeroPoint), parts.input(kBZeroPoint)});
    Edge* const scale = parts.add("Mul", {parts.input(kAScale), parts.input(kBScale)});
    Edge* const product = parts.add("Mul", {parts.cast(sums, ElementType::Float32), scale});
    Edge* const bias = parts.input(kBias);
    parts.output(0, bias != nullptr ? parts.add("Add", {product, bias}) : product);
  }

 private:
  enum Input : std::size_t { kA, kB, kAScale, kBScale, kAZeroPoint, kBZeroPoint, kBias };
};

class DynamicQuantizeMatMul final : public CompositeOperator {
 public:
  explicit DynamicQuantizeMatMul(Setup& setup) {
    setup.output(0, setup.type(kA, ElementType::Float32));
  }

  void expand(Expansion& parts) const override {
    const std::vector<Edge*> a =
        parts.add({.op_type = "DynamicQuantizeLinear", .inputs = {parts.input(kA)}}, 3);
    parts.output(0, parts.add({.op_type = "MatMulIntegerToFloat",
                               .domain = std::string(kMicrosoftDomain),
                               .inputs = {a[0], parts.input(kB), a[1], parts.input(kBScale), a[2],
                                          parts.input(kBZeroPoint), parts.input(kBias)}},
                              1)[0]);
  }

 private:
  enum Input : std::size_t { kA, kB, kBScale, kBZeroPoint, kBias };
};

class QEmbedLayerNormalization final : public CompositeOperator {
 public:
  explicit QEmbedLayerNormalization(Setup& setup) {
    for (std::size_t i = 0; i < kTables; ++i) {
      if (setup.has_input(kCodes + i)) setup.require_inputs({kScales + i});
    }
    setup.output(0, ElementType::Float32);
    setup.output(1, ElementType::Int32);
  }

  void infer(Inference& in) const override {
    for (std::size_t i = kScales; i < in.input_count(); ++i) require_scalar(in, i);
  }

  void expand(Expansion& parts) const override {
    Node real{.op_type = "EmbedLayerNormalization",
              .domain = std::string(kMicrosoftDomain),
              .attributes = parts.node().attributes};
    for (std::size_t i = 0; i < kScales; ++i) real.inputs.push_back(parts.input(i));
    for (std::size_t i = 0; i < kTables; ++i) {
      Edge*& table = real.inputs[kCodes + i];
      if (table == nullptr) continue;
      table = parts.add("DequantizeLinear",
                        {table, parts.input(kScales + i), parts.input(kZeroPoints + i)});
    }

    const std::vector<Edge*> results = parts.add(std::move(real), 2);
    for (std::size_t i = 0; i < results.size(); ++i) parts.output(i, results[i]);
  }

 private:
  // The words, positions, segments, gamma and beta are five inputs in a row, from each of these.
  static constexpr std::size_t kTables = 5;
  enum Input : std::size_t { kCodes = 2, kScales = 8, kZeroPoints = 13 };
};

constexpr Definition contrib(std::string_view name, Factory maker, Arity inputs,
                             Arity outputs = 1) {
  return {.name = name,
          .make = maker,
          .inputs = inputs,
          .outputs = outputs,
          .domain = kMicrosoftDomain,
          .widening = Widening::Never};
}

// By the inputs of the first operand and of the result's scale.
constexpr auto kUnary = make<QLinear, 0, 3>;
constexpr auto kBinary = make<QLinear, 0, 6>;

constexpr Definition kOperators[] = {
    contrib("DequantizeLinear", make_dequantize, {2, 3}),
    contrib("DynamicQuantizeMatMul", make<DynamicQuantizeMatMul>, {3, 5}),
    {.name = "MatMulIntegerToFloat",
     .make = make<MatMulIntegerToFloat>,
     .inputs = {4, 7},
     .domain = kMicrosoftDomain},
    contrib("NhwcMaxPool", make_max_pool, 1),
    {.name = "QAttention",
     .make = make_quantized_attention,
     .inputs = {5, 9},
     .outputs = {1, 2},
     .domain = kMicrosoftDomain,
     .note = "It has the limits of Attention of `com.microsoft`."},
    contrib("QEmbedLayerNormalization", make<QEmbedLayerNormalization>, {1, 18}, {1, 2}),
    contrib("QGemm", make<QGemm>, {6, 9}),
    contrib("QLinearAdd", kBinary, {2, 8}),
    contrib("QLinearAveragePool", kUnary, {2, 5}),
    contrib("QLinearConcat", make<QLinear, 2, 0>, {5, kAnyNumber}),
    contrib("QLinearConv", make_convolution, {8, 9}),
    contrib("QLinearGlobalAveragePool", kUnary, {2, 5}),
    contrib("QLinearLeakyRelu", kUnary, {2, 5}),
    contrib("QLinearMul", kBinary, {2, 8}),
    contrib("QLinearSigmoid", kUnary, {2, 5}),
    contrib("QLinearSoftmax", kUnary, {2, 5}),
    contrib("QLinearWhere", make<QLinear, 1, 7>, 9),
    contrib("QuantizeLinear", make_quantize, {2, 3}),
};

}  // namespace

std::span<const Definition> qlinear_operators() { return kOperators; }

}  // namespace redshank::ops
