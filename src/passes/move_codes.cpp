// Operators that only move elements can move their codes, so quantisation passes through them.

#include <algorithm>

#include "compute/quantize.h"
#include "ops/integer.h"
#include "passes/codes.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

using kernels::ByteCoding;

constexpr std::size_t kPadValue = 2;

bool is_any(const Node& node, std::initializer_list<std::string_view> types) {
  return std::ranges::any_of(types, [&](std::string_view type) { return node.is(type); });
}

/// Whether the output is input 0 in another arrangement, or with elements repeated.
bool rearranges(const Node& node) {
  if (is_any(node, {"Resize", "Upsample"})) {
    const Attributes& attributes = node.attributes;
    return attributes.get<std::string>("mode", "nearest") == "nearest" &&
           attributes.get<std::string>("coordinate_transformation_mode", "") !=
               "tf_crop_and_resize";
  }
  return is_any(node, {"DepthToSpace", "Flatten", "Reshape", "SpaceToDepth", "Squeeze", "Tile",
                       "Transpose", "Unsqueeze"});
}

/// Whether every element of the outputs is one of input 0's, whatever the values are.
bool picks(const Node& node) {
  return rearranges(node) || is_any(node, {"Gather", "Slice", "Split"});
}

bool takes_maxima(const Node& node) { return node.is("MaxPool") && node.output(1) == nullptr; }

bool reads_only_shapes(const Node& node) {
  return node.is_internal("Dims") || is_any(node, {"Shape", "Size"});
}

/// What a Pad adds, if that is known.
std::optional<float> pad_value(const Node& pad) {
  const Edge* const value = pad.input(kPadValue);
  if (value == nullptr) return 0;
  if (!value->constant || value->type != ElementType::Float32 || value->constant.size() > 1)
    return std::nullopt;
  return value->constant.size() == 0 ? 0 : static_cast<float>(read_numbers(value->constant)[0]);
}

/// Which input of a node is the zero point of its input 0, if it is a constant that can be changed.
std::optional<std::size_t> zero_point_input(const Node& node) {
  if (node.is("DequantizeLinear") && coding_of(node)) return 2;
  if (is_integer_product(node) && known_zero_point(node.input(ops::kIntegerXZeroPoint)))
    return ops::kIntegerXZeroPoint;
  return std::nullopt;
}

/// The products multiply unsigned codes. Adding 128 to codes and to their zero point changes
/// nothing, if it is done for everything that reads them.
bool make_unsigned(Rewriter& rewriter, Node& node) {
  const std::optional<ByteCoding> coding = quantization_of(node);
  if (!coding || !coding->is_signed) return false;

  std::vector<Edge*> region{node.output()};
  std::vector<std::pair<Node*, std::size_t>> zero_points{{&node, 2}};
  for (std::size_t i = 0; i < region.size(); ++i) {
    if (region[i]->output_uses > 0) return false;
    for (Node* const reader : region[i]->consumers) {
      if (const std::optional<std::size_t> input = zero_point_input(*reader)) {
        zero_points.emplace_back(reader, *input);
      } else if (picks(*reader) || takes_maxima(*reader)) {
        std::ranges::copy_if(reader->outputs, std::back_inserter(region),
                             [](const Edge* output) { return output != nullptr; });
      } else if (!reads_only_shapes(*reader)) {
        return false;
      }
    }
  }

  for (Edge* const edge : region) edge->type = ElementType::UInt8;
  node.attributes.erase("output_dtype");
  for (const auto& [owner, input] : zero_points) {
    const Index raised = known_zero_point(owner->input(input)).value_or(0) + 128;
    rewriter.graph.set_input(*owner, input, code_constant(rewriter, raised, ElementType::UInt8));
  }
  return true;
}

/// Puts `moved`, which is `node` on codes, and then `dequantize` for each output, in its place.
void exchange(Rewriter& rewriter, Node& node, Node moved, Node dequantize) {
  Graph& graph = rewriter.graph;
  for (Edge*& output : moved.outputs) {
    if (output == nullptr) continue;
    Edge* const codes = graph.add_edge(output->name);
    codes->type = moved.inputs[0]->type;
    codes->shape = output->shape;
    output = codes;
  }
  Node& added = graph.add_node(std::move(moved), &node);

  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == nullptr || !node.outputs[i]->is_used()) continue;
    dequantize.inputs[0] = added.outputs[i];
    dequantize.outputs = {node.outputs[i]};
    graph.add_node(dequantize, &node);
  }
  rewriter.remove(node);
  rewriter.fold(added);
}

/// A window that covers no pixel has the lowest float as its maximum, which no code stands for.
bool has_maxima_in_codes(const Node& pool, const ByteCoding& coding) {
  const Node* const reader = pool.output()->sole_consumer();
  if (reader != nullptr && quantization_of(*reader) == coding) return true;

  if (!all_are(pool, "dilations", 1)) return false;
  if (all_are(pool, "pads", 0)) return true;

  const std::optional<Shape>& image = pool.inputs[0]->shape;
  const std::optional<Extents> sizes = image ? to_numbers(image->slice(2)) : std::nullopt;
  return sizes && !sizes->contains(0) &&
         std::ranges::max(pool.attributes.get<Integers>("pads")) <
             std::ranges::min(pool.attributes.get<Integers>("kernel_shape"));
}

bool dequantize_later(Rewriter& rewriter, Node& node) {
  const Node* const source = dequantizer(node.input(0));
  if (source == nullptr || !is_per_tensor(*source)) return false;
  const std::optional<ByteCoding> coding = coding_of(*source);

  Node moved = with_input(node, 0, source->inputs[0]);
  if (coding && node.is("Pad")) {
    const std::optional<float> value = pad_value(node);
    const std::int32_t code = compute::encode(value.value_or(0), *coding);
    if (compute::decode(code, *coding) != value) return false;
    moved = with_input(moved, kPadValue, code_constant(rewriter, code, ops::type_of(*coding)));
  } else if (!picks(node) &&
             !(coding && takes_maxima(node) && has_maxima_in_codes(node, *coding))) {
    return false;
  }
  exchange(rewriter, node, std::move(moved), *source);
  return true;
}

/// Looks up rows that each have a scale and a zero point, along with those.
void gather_with_scales(Rewriter& rewriter, Node& gather, const Node& source) {
  const Tensor& table = source.inputs[0]->constant;
  const std::size_t axis = scale_axis(source);
  const auto rows_of = [&](Edge* edge) {
    Edge* const rows = rewriter.emit(gather, with_input(gather, 0, edge));
    if (edge->type == ElementType::Float32) return rows;
    return rewriter.emit(gather, cast_node(rows, ElementType::Float32));
  };
  const auto parameters_of = [&](const Edge* vector) {
    Layout layout{Extents(table.shape().size(), 1), Extents(table.shape().size(), 0)};
    layout.shape[axis] = table.shape()[axis];
    layout.strides[axis] = vector->constant.strides()[0];
    return rows_of(rewriter.constant(view_of(vector->constant, layout)));
  };

  Edge* steps = rows_of(source.inputs[0]);
  if (const Edge* const zero_points = source.input(2))
    steps =
        rewriter.emit(gather, {.op_type = "Sub", .inputs = {steps, parameters_of(zero_points)}});
  rewriter.replace(gather, {.op_type = "Mul", .inputs = {steps, parameters_of(source.inputs[1])}});
}

/// Weights with a scale for each channel can be transposed, or looked up in, as codes.
bool dequantize_channels_later(Rewriter& rewriter, Node& node) {
  if (!node.is("Transpose") && !node.is("Gather")) return false;
  const Node* const source = dequantizer(node.inputs[0]);
  if (source == nullptr || !dequantizes_weights(*source) || is_per_tensor(*source)) return false;

  const std::size_t rank = source->inputs[0]->constant.shape().size();
  auto axis = static_cast<Index>(scale_axis(*source));
  if (node.is("Transpose")) {
    const Integers permutation = permutation_of(node).value_or(Integers{});
    axis = std::ranges::find(permutation, axis) - permutation.begin();
  } else {
    const auto gathered =
        static_cast<Index>(ops::resolve_axis(node.attributes.get<Index>("axis", 0), rank));
    if (axis == gathered) {
      gather_with_scales(rewriter, node, *source);
      return true;
    }
    if (axis > gathered) axis -= static_cast<Index>(rank);
  }

  Node dequantize = *source;
  dequantize.attributes.set("axis", axis);
  exchange(rewriter, node, with_input(node, 0, source->inputs[0]), std::move(dequantize));
  return true;
}

/// Quantising before such an operator takes little or no more work, and may meet a product or
/// other codes.
bool quantize_earlier(Rewriter& rewriter, Node& node) {
  const std::optional<ByteCoding> coding = quantization_of(node);
  const Node* const mover = coding ? sole_producer(node.inputs[0]) : nullptr;
  if (!coding || mover == nullptr) return false;

  Node moved = *mover;
  std::size_t first = 0;
  std::size_t last = 1;
  if (mover->is("Concat")) {
    last = moved.inputs.size();
  } else if (mover->is("Where") && (as_coded(moved.inputs[1]) || as_coded(moved.inputs[2]))) {
    first = 1;
    last = 3;
  } else if (const std::optional<float> value =
                 mover->is("Pad") ? pad_value(*mover) : std::nullopt) {
    moved =
        with_input(moved, kPadValue,
                   code_constant(rewriter, compute::encode(*value, *coding), node.output()->type));
  } else if (!rearranges(*mover) && !mover->is("Expand")) {
    return false;
  }

  for (std::size_t i = first; i < last; ++i)
    moved.inputs[i] = rewriter.emit(node, with_input(node, 0, moved.inputs[i]));
  rewriter.replace(node, std::move(moved));
  return true;
}

/// Nothing is dequantised just to be measured.
bool measure_codes(Rewriter& rewriter, Node& node) {
  if (!reads_only_shapes(node)) return false;
  Node measure = node;
  for (Edge*& input : measure.inputs) {
    if (const Node* const source = dequantizer(input); source != nullptr && is_per_tensor(*source))
      input = source->inputs[0];
  }
  if (measure.inputs == node.inputs) return false;
  rewriter.replace(node, std::move(measure));
  return true;
}

}  // namespace

void move_codes(Rewriter& rewriter) {
  rewriter.apply({{"unsigned codes", make_unsigned}});
  rewriter.apply({{"dequantise later", dequantize_later},
                  {"dequantise channels later", dequantize_channels_later},
                  {"quantise earlier", quantize_earlier},
                  {"shape of codes", measure_codes}});
}

}  // namespace redshank::passes
