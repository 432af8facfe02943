// Float operators between DequantizeLinear and QuantizeLinear take forms that work on the codes.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "compute/quantize.h"
#include "ops/elementwise.h"
#include "ops/integer.h"
#include "ops/pointwise.h"
#include "passes/codes.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

using kernels::ByteCoding;

constexpr double kMostSum = std::numeric_limits<std::int32_t>::max();

/// The elements of a constant that has one, or one for each channel.
class ByChannel {
 public:
  /// One that is left out is zero.
  explicit ByChannel(const Edge* edge)
      : values_(edge != nullptr ? read_numbers(edge->constant) : SmallVector<double>{0}) {}

  double operator[](std::size_t channel) const { return values_[values_.size() > 1 ? channel : 0]; }
  [[nodiscard]] const SmallVector<double>& values() const { return values_; }

 private:
  SmallVector<double> values_;
};

Index channels_of(const Node& product) {
  return product.inputs[1]->constant.shape()[product.is_internal("IntegerConv") ? 0 : 1];
}

/// A bound on the size of an integer product's sums, without their bias.
double largest_sum(const Node& product) {
  const Tensor& weights = product.inputs[ops::kIntegerWeights]->constant;
  const double middle = weights.type() == ElementType::Int8 ? -0.5 : 127.5;
  const ByChannel zero_points(product.inputs[ops::kIntegerWZeroPoint]);
  double largest_weight = 0;
  for (const double zero_point : zero_points.values())
    largest_weight = std::max(largest_weight, std::abs(zero_point - middle) + 127.5);

  const Index depth = weights.size() / channels_of(product);
  return static_cast<double>(depth) * 255 * largest_weight;
}

/// Gives an integer product the int32 codes of `bias`, if they count in the unit of its sums and
/// cannot make those overflow.
bool take_integer_bias(Node& product, const Edge* bias) {
  const Node* const source = producer(bias, "DequantizeLinear");
  const Edge* const x_scale = product.inputs[ops::kIntegerXScale];
  if (source == nullptr || !dequantizes_weights(*source) || bias->type != ElementType::Float32 ||
      !x_scale->constant || source->inputs[0]->type != ElementType::Int32 ||
      source->inputs[1]->type != ElementType::Float32 ||
      source->attributes.get<Index>("block_size", 0) != 0 ||
      bias->shape != Shape{channels_of(product)})
    return false;

  const ByChannel codes(source->inputs[0]);
  const ByChannel scales(source->inputs[1]);
  const ByChannel zero_points(source->input(2));
  const ByChannel weight_scales(product.inputs[ops::kIntegerWScale]);
  const double unit = read_numbers(x_scale->constant)[0];
  const double room = kMostSum - largest_sum(product);
  for (std::size_t c = 0; c < codes.values().size(); ++c) {
    if (zero_points[c] != 0 || std::abs(codes[c]) > room ||
        !is_about(scales[c], unit * weight_scales[c]))
      return false;
  }
  product.inputs[ops::kIntegerBias] = source->inputs[0];
  return true;
}

/// The product gives float32 at first. What follows it is fused with that of the float products.
bool lower_product(Rewriter& rewriter, Node& node) {
  const bool convolves = node.is("Conv");
  if (!convolves && !node.is("MatMul")) return false;
  const Node* const x = dequantizer(node.inputs[0]);
  const Node* const w = dequantizer(node.inputs[1]);
  if (x == nullptr || w == nullptr || !is_per_tensor(*x) || !dequantizes_weights(*w)) return false;

  // A product of constants folds.
  const Tensor& weights = w->inputs[0]->constant;
  const std::size_t rank = weights.shape().size();
  if (dequantizes_weights(*x) || weights.size() == 0 ||
      (convolves ? rank < 3 || rank > ops::kMostFastRank : rank != 2) ||
      (!is_per_tensor(*w) && scale_axis(*w) != (convolves ? 0 : 1)))
    return false;

  Node product{.op_type = convolves ? "IntegerConv" : "IntegerLinear",
               .domain = std::string(kInternalDomain),
               .attributes = node.attributes,
               .inputs = std::vector<Edge*>(ops::kIntegerInputCount)};
  product.inputs[ops::kIntegerX] = x->inputs[0];
  product.inputs[ops::kIntegerXScale] = x->inputs[1];
  product.inputs[ops::kIntegerXZeroPoint] = x->input(2);
  product.inputs[ops::kIntegerWeights] = w->inputs[0];
  product.inputs[ops::kIntegerWScale] = w->inputs[1];
  product.inputs[ops::kIntegerWZeroPoint] = w->input(2);
  if (largest_sum(product) > kMostSum) return false;

  if (!take_integer_bias(product, node.input(ops::kBiasInput)))
    product.inputs[ops::kBiasInput] = node.input(ops::kBiasInput);
  ops::write_epilogue(product, {});
  ops::write_integer_output(product, {ElementType::Float32});
  rewriter.replace(node, std::move(product));
  return true;
}

/// The bias of Gemm has become an Add of floats, and that of QGemm an Add of int32.
bool add_integer_bias(Rewriter& rewriter, Node& node) {
  if (!node.is("Add")) return false;
  for (const std::size_t i : {0, 1}) {
    const Node* const linear = sole_producer(node.inputs[i]);
    if (linear == nullptr || !linear->is_internal("IntegerLinear") ||
        linear->inputs[ops::kIntegerBias] != nullptr)
      continue;

    Node product = *linear;
    Edge* const bias = node.inputs[1 - i];
    if (bias->type == ElementType::Int32 && bias->constant &&
        bias->shape == Shape{channels_of(product)}) {
      product.inputs[ops::kIntegerBias] = bias;
    } else if (!take_integer_bias(product, bias)) {
      continue;
    }
    rewriter.replace(node, std::move(product));
    return true;
  }
  return false;
}

/// Evaluates elementwise nodes for each of the 256 values of one tensor of bytes.
class Tabulator {
 public:
  explicit Tabulator(Crew& crew) : crew_(crew) {}

  /// The bytes that the nodes so far have depended on.
  [[nodiscard]] Edge* source() const { return source_; }

  /// The values of a node's output. Null if it depends on anything else but single constants.
  const Fact* results_of(const Node& node) {
    if (++visited_ > kMostNodes) return nullptr;
    std::vector<const Fact*> inputs;
    for (Edge* const input : node.inputs) {
      inputs.push_back(input != nullptr ? values_of(input) : nullptr);
      if (input != nullptr && inputs.back() == nullptr) return nullptr;
    }

    Fact* const output = &values_[node.output()];
    try {
      const ops::Instance instance(node);
      instance.infer(inputs, {&output, 1});
      instance.evaluate(inputs, {&output, 1}, crew_);
    } catch (const Error&) {
      return nullptr;  // it takes only a single value there, as Clip does for a bound
    }
    return output;
  }

 private:
  static constexpr int kMostNodes = 32;

  static bool can_evaluate(const Node& node) {
    if (node.is_internal("Lookup") || ops::formula_of(node)) return true;
    if (node.is("DequantizeLinear")) return coding_of(node).has_value();

    constexpr TypeSet kValues{ElementType::Float32, ElementType::Bool};
    return node.domain.empty() && !node.custom && node.bodies().empty() &&
           node.outputs.size() == 1 && node.output() != nullptr &&
           kValues.contains(node.output()->type) &&
           dynamic_cast<const ops::Elementwise*>(&ops::Instance(node).op()) != nullptr;
  }

  const Fact* values_of(Edge* edge) {
    if (const auto known = values_.find(edge); known != values_.end()) return &known->second;
    if (edge->constant && edge->constant.size() == 1) return edge;
    if (edge->producer != nullptr && can_evaluate(*edge->producer))
      return results_of(*edge->producer);
    if (source_ != nullptr || !kByteCodes.contains(edge->type)) return nullptr;

    source_ = edge;
    const Tensor bytes = Tensor::allocate(edge->type, Extents{256});
    std::iota(static_cast<std::uint8_t*>(bytes.data()),
              static_cast<std::uint8_t*>(bytes.data()) + bytes.size(), 0);
    return &(values_[edge] = Fact::of(bytes));
  }

  Crew& crew_;
  Edge* source_ = nullptr;
  std::map<const Edge*, Fact> values_;
  int visited_ = 0;
};

/// Any function from one code to another is a table: an activation, a change of scale, or nothing.
bool tabulate(Rewriter& rewriter, Node& node) {
  if (!quantization_of(node)) return false;
  Tabulator tabulator(rewriter.compilation.crew);
  const Fact* const results = tabulator.results_of(node);
  Edge* const source = tabulator.source();
  if (results == nullptr || source == nullptr) return false;

  // A single constant may still raise the rank.
  if (!source->shape || rank_of(source) != rank_of(node.output())) return false;

  const Extents table = read_integers(results->constant);
  const Edge* const output = node.output();
  std::uint8_t byte = 0;
  const auto is_same = [&](Index code) { return static_cast<std::uint8_t>(code) == byte++; };
  if (source->type == output->type && std::ranges::all_of(table, is_same)) {
    rewriter.bypass(node, source);
    return true;
  }

  rewriter.replace(node, {.op_type = "Lookup",
                          .domain = std::string(kInternalDomain),
                          .attributes = {{"table", Integers(table.begin(), table.end())},
                                         {"to", static_cast<Index>(output->type)}},
                          .inputs = {source}});
  rewriter.fold(*output->producer);
  return true;
}

bool lower_arithmetic(Rewriter& rewriter, Node& node) {
  const std::optional<ByteCoding> coding = quantization_of(node);
  const Node* maker = coding ? sole_producer(node.inputs[0]) : nullptr;
  if (!coding || maker == nullptr) return false;

  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  kernels::Unary clamp{kernels::UnaryKind::Clamp, -kInfinity, kInfinity};
  if (const std::optional<kernels::Unary> function = ops::unary_of(*maker)) {
    if (function->kind != clamp.kind || std::isnan(function->alpha) || std::isnan(function->beta))
      return false;
    clamp = *function;
    maker = sole_producer(maker->inputs[0]);
  }
  if (maker == nullptr || !(maker->is("Add") || maker->is("Sub") || maker->is("Mul"))) return false;
  const std::optional<Coded> a = as_coded(maker->inputs[0]);
  const std::optional<Coded> b = as_coded(maker->inputs[1]);
  if (!a || !b) return false;

  Node lowered{.op_type = "Quantized" + maker->op_type,
               .domain = std::string(kInternalDomain),
               .name = maker->name,
               .attributes = {{"least", Index{compute::encode(clamp.alpha, *coding)}},
                              {"most", Index{compute::encode(clamp.beta, *coding)}}},
               .inputs = {a->codes, b->codes}};
  ops::write_coding(lowered, "a", a->coding);
  ops::write_coding(lowered, "b", b->coding);
  ops::write_coding(lowered, "y", *coding);
  rewriter.replace(node, std::move(lowered));
  return true;
}

/// With symmetric codes, quantisers leave a Relu between two pairs of the same coding.
bool narrow_arithmetic(Rewriter& rewriter, Node& node) {
  const Node* const maker = node.is_internal("Lookup") ? sole_producer(node.inputs[0]) : nullptr;
  if (maker == nullptr ||
      !(maker->is_internal("QuantizedAdd") || maker->is_internal("QuantizedSub") ||
        maker->is_internal("QuantizedMul")))
    return false;
  const auto limits = as_code_clamp(node);
  if (!limits) return false;

  Node fused = *maker;
  for (const char* const name : {"least", "most"}) {
    fused.attributes.set(
        name, std::clamp<Index>(maker->attributes.get<Index>(name), limits->first, limits->second));
  }
  rewriter.replace(node, std::move(fused));
  return true;
}

/// Whether this is a ReduceMean that does what GlobalAveragePool does, and perhaps then Flatten.
bool averages_images(const Node& node) {
  if (!node.is("ReduceMean")) return false;
  const Edge* const listed = node.input(1);
  const std::size_t rank = rank_of(node.inputs[0]).value_or(0);
  if (rank < 3 || listed == nullptr || !listed->constant) return false;
  const AxisOrder axes = ops::resolve_axes(read_integers(listed->constant), rank);
  return axes.size() == rank - 2 && !axes.contains(0) && !axes.contains(1);
}

bool lower_average(Rewriter& rewriter, Node& node) {
  const std::optional<ByteCoding> coding = quantization_of(node);
  const Node* const pool = coding ? sole_producer(node.inputs[0]) : nullptr;
  if (!coding || pool == nullptr) return false;

  const bool slides =
      pool->is("AveragePool") &&
      pool->attributes.get<Integers>("kernel_shape").size() + 2 <= ops::kMostFastRank;
  if (!slides && !pool->is("GlobalAveragePool") && !averages_images(*pool)) return false;
  const std::optional<Coded> image = as_coded(pool->inputs[0]);
  if (!image) return false;

  Node lowered{.op_type = slides ? "QuantizedAveragePool" : "QuantizedGlobalAveragePool",
               .domain = std::string(kInternalDomain),
               .name = pool->name,
               .attributes = pool->attributes,
               .inputs = {image->codes}};
  ops::write_coding(lowered, "a", image->coding);
  ops::write_coding(lowered, "y", *coding);
  if (pool->is("ReduceMean") && !pool->attributes.flag("keepdims", true))
    lowered = {.op_type = "Flatten", .inputs = {rewriter.emit(node, lowered)}};
  rewriter.replace(node, std::move(lowered));
  return true;
}

}  // namespace

void lower_quantized(Rewriter& rewriter) {
  rewriter.apply({{"quantised product", lower_product},
                  {"integer bias", add_integer_bias},
                  {"function of one code", tabulate},
                  {"quantised arithmetic", lower_arithmetic},
                  {"clamp of quantised arithmetic", narrow_arithmetic},
                  {"quantised average", lower_average}});
}

}  // namespace redshank::passes
