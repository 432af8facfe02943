// Weights that are quantised in blocks stay packed, and are packed once.

#include "passes/lower_low_bit.h"

#include "ops/low_bit.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

using ops::LowBitForm;

constexpr std::size_t kWeights[] = {ops::kCodesInput, ops::kScalesInput, ops::kZeroPointsInput};

/// How many rows share each scale of a DequantizeLinear of a matrix, if the kernels can serve that.
std::optional<Index> block_of(const Node& dequantize, std::size_t depth_axis) {
  const Index depth = dequantize.inputs[0]->constant.shape()[depth_axis];
  if (dequantize.inputs[1]->constant.size() == 1) return depth;

  const auto block = dequantize.attributes.get<Index>("block_size", 0);
  const bool along_depth =
      ops::resolve_axis(dequantize.attributes.get<Index>("axis", 1), 2) == depth_axis;
  if (!along_depth) return block == 0 ? std::optional(depth) : std::nullopt;
  const bool fits = block > 0 && (block % compute::kSmallestBlock == 0 || block >= depth);
  return fits ? std::optional(std::min(block, depth)) : std::nullopt;
}

/// A MatMul by dequantised weights, which may have been transposed, and widened to float32.
bool multiply_by_codes(Rewriter& rewriter, Node& node) {
  if (!node.is("MatMul") || node.inputs[0]->type != ElementType::Float32) return false;

  std::size_t depth_axis = 0;
  const Node* source = node.inputs[1]->producer;
  for (; source != nullptr; source = source->inputs[0]->producer) {
    if (source->is("Transpose")) {
      if (permutation_of(*source) != Integers{1, 0}) return false;
      depth_axis = 1 - depth_axis;
    } else if (!source->is("Cast") || source->output()->type != ElementType::Float32) {
      break;
    }
  }
  if (source == nullptr || !dequantizes_weights(*source)) return false;

  const Tensor& codes = source->inputs[0]->constant;
  constexpr TypeSet kCodes{kTinyIntegers, kByteCodes};
  constexpr TypeSet kScales{ElementType::Float32, kNarrowFloats};
  if (codes.shape().size() != 2 || codes.size() == 0 || !kCodes.contains(codes.type()) ||
      !kScales.contains(source->inputs[1]->type))
    return false;
  const std::optional<Index> block = block_of(*source, depth_axis);
  if (!block) return false;

  const LowBitForm form{.format = {.depth = codes.shape()[depth_axis],
                                   .bits = bits_of(codes.type()),
                                   .block = *block,
                                   .shares_bytes = false},
                        .widths = {codes.shape()[1 - depth_axis]},
                        .transposed = depth_axis == 0};
  rewriter.replace(node, {.op_type = "LowBitLinear",
                          .domain = std::string(kInternalDomain),
                          .attributes = form.attributes(),
                          .inputs = {node.inputs[0], source->inputs[0], nullptr, nullptr,
                                     source->inputs[1], source->input(2)}});
  return true;
}

/// Whether two inputs are both left out, or are one constant's elements in any two shapes.
bool are_same_elements(const Edge* a, const Edge* b) {
  if (a == nullptr || b == nullptr) return a == b;
  const Tensor& x = a->constant;
  const Tensor& y = b->constant;
  return x && y && x.data() == y.data() && x.type() == y.type() && x.size() == y.size() &&
         x.is_dense() && y.is_dense();
}

/// An embedding that is a Reshape of a product's weights takes those, to share their packed form.
bool tie_embedding(Rewriter& rewriter, Node& node) {
  if (!node.is_internal("LowBitGather")) return false;
  const LowBitForm form = LowBitForm::read(node.attributes);

  const std::list<Node>& nodes = rewriter.graph.nodes();
  const auto product = std::ranges::find_if(nodes, [&](const Node& other) {
    return other.is_internal("LowBitLinear") &&
           std::ranges::all_of(
               kWeights,
               [&](std::size_t i) { return are_same_elements(node.input(i), other.input(i)); }) &&
           LowBitForm::read(other.attributes) == form;
  });
  if (product == nodes.end()) return false;

  Node tied = node;
  for (const std::size_t i : kWeights) tied.inputs[i] = product->input(i);
  if (tied.inputs == node.inputs) return false;
  rewriter.replace(node, std::move(tied));
  return true;
}

}  // namespace

bool have_like_codes(const Node& a, const Node& b) {
  const auto is_plain = [](const Node& node) {
    return node.is_internal("LowBitLinear") && node.inputs.size() <= ops::kBlockIndicesInput + 1 &&
           node.input(ops::kBlockIndicesInput) == nullptr;
  };
  const auto are_alike = [&](std::size_t i) {
    const Edge* const x = a.input(i);
    const Edge* const y = b.input(i);
    if (x == nullptr || y == nullptr) return x == y;
    return x->constant && y->constant && x->type == y->type && x->constant.size() > 0 &&
           y->constant.size() > 0;
  };
  if (!is_plain(a) || !is_plain(b) || !std::ranges::all_of(kWeights, are_alike)) return false;

  const LowBitForm first = LowBitForm::read(a.attributes);
  const LowBitForm second = LowBitForm::read(b.attributes);
  return first.format == second.format && first.transposed == second.transposed &&
         a.attributes.flag("quantizes") == b.attributes.flag("quantizes");
}

void append_codes(Node& merged, const Node& other) {
  auto widths = merged.attributes.get<Integers>("widths");
  widths.push_back(other.attributes.get<Integers>("widths")[0]);
  merged.attributes.set("widths", widths);

  merged.inputs.resize(std::max(merged.inputs.size(), ops::kBlockIndicesInput + 1));
  for (const std::size_t i : kWeights) merged.inputs.push_back(other.input(i));
}

void lower_low_bit(Rewriter& rewriter) {
  rewriter.apply({{"low-bit weights", multiply_by_codes}, {"tied embedding", tie_embedding}});
}

}  // namespace redshank::passes
