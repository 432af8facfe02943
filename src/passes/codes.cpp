#include "passes/codes.h"

#include <algorithm>

#include "passes/match.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

bool joins_bytes_and_floats(const Node& node, const Edge* codes, const Edge* real) {
  constexpr auto kFloat32 = static_cast<Index>(ElementType::Float32);
  const auto precision = node.attributes.get<Index>("precision", 0);
  return kByteCodes.contains(codes->type) && real->type == ElementType::Float32 &&
         node.inputs[1]->type == ElementType::Float32 &&
         (precision == 0 || precision == kFloat32) &&
         node.attributes.get<Index>("block_size", 0) == 0;
}

}  // namespace

const Node* dequantizer(const Edge* edge) {
  const Node* const node = producer(edge, "DequantizeLinear");
  return node != nullptr && joins_bytes_and_floats(*node, node->inputs[0], edge) ? node : nullptr;
}

bool is_per_tensor(const Node& node) {
  return ops::is_single(node.inputs[1]) && ops::is_single(node.input(2));
}

std::size_t scale_axis(const Node& node) {
  return ops::resolve_axis(node.attributes.get<Index>("axis", 1),
                           rank_of(node.inputs[0]).value_or(0));
}

std::optional<kernels::ByteCoding> coding_of(const Node& node) {
  const bool quantizes = node.is("QuantizeLinear");
  if (!quantizes && !node.is("DequantizeLinear")) return std::nullopt;
  const Edge* const codes = quantizes ? node.output() : node.inputs[0];
  const Edge* const real = quantizes ? node.inputs[0] : node.output();
  if (!joins_bytes_and_floats(node, codes, real) || !is_per_tensor(node) ||
      !node.inputs[1]->constant)
    return std::nullopt;

  const double scale = read_numbers(node.inputs[1]->constant)[0];
  const std::optional<Index> zero_point = known_zero_point(node.input(2));
  const bool is_moderate = scale > 0x1p-50 && scale < 0x1p50;
  if (!zero_point || !is_moderate) return std::nullopt;
  return kernels::ByteCoding{static_cast<float>(scale), static_cast<std::int32_t>(*zero_point),
                             codes->type == ElementType::Int8};
}

std::optional<kernels::ByteCoding> quantization_of(const Node& node) {
  return node.is("QuantizeLinear") ? coding_of(node) : std::nullopt;
}

std::optional<Coded> as_coded(const Edge* edge) {
  const Node* const node = dequantizer(edge);
  const std::optional<kernels::ByteCoding> coding =
      node != nullptr ? coding_of(*node) : std::nullopt;
  if (!coding) return std::nullopt;
  return Coded{node->inputs[0], *coding};
}

std::optional<Index> known_zero_point(const Edge* edge) {
  if (edge == nullptr) return 0;
  if (!edge->constant || edge->constant.size() != 1) return std::nullopt;
  return read_integers(edge->constant)[0];
}

Edge* code_constant(Rewriter& rewriter, Index code, ElementType type) {
  return rewriter.constant(type == ElementType::Int8 ? scalar_of(static_cast<std::int8_t>(code))
                                                     : scalar_of(static_cast<std::uint8_t>(code)));
}

bool is_integer_product(const Node& node) {
  return node.is_internal("IntegerLinear") || node.is_internal("IntegerConv");
}

std::optional<std::pair<std::int32_t, std::int32_t>> as_code_clamp(const Node& node) {
  if (!node.is_internal("Lookup") || node.inputs[0]->type != node.output()->type)
    return std::nullopt;
  const auto table = node.attributes.get<Integers>("table");
  const auto [least, most] = std::ranges::minmax(table);

  const bool is_signed = node.output()->type == ElementType::Int8;
  for (Index byte = 0; byte < std::ssize(table); ++byte) {
    const Index code = is_signed && byte >= 128 ? byte - 256 : byte;
    if (table[byte] != std::clamp(code, least, most)) return std::nullopt;
  }
  return std::pair(static_cast<std::int32_t>(least), static_cast<std::int32_t>(most));
}

}  // namespace redshank::passes
