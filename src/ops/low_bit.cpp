// Products with weights that are quantised in blocks.

#include "ops/low_bit.h"

#include <array>
#include <bit>
#include <numeric>

#include "base/buffer.h"
#include "compute/copy.h"
#include "compute/low_bit_product.h"
#include "compute/weight_store.h"
#include "ops/epilogue.h"
#include "ops/matmul.h"
#include "ops/microsoft.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::LowBitColumns;
using compute::LowBitFormat;
using compute::LowBitMatrix;

/// The inputs that hold a part's codes, scales and zero points.
std::array<std::size_t, 3> inputs_of(std::size_t part) {
  if (part == 0) return {kCodesInput, kScalesInput, kZeroPointsInput};
  const std::size_t first = kBlockIndicesInput + 3 * part - 2;
  return {first, first + 1, first + 2};
}

/// An input as a matrix with a row for each of `columns`, which must have one of `lengths`.
Tensor by_column(const Tensor& input, const LowBitForm& form, Index columns,
                 std::initializer_list<Index> lengths, std::string_view what) {
  Layout layout = layout_of(input);
  if (!form.format.shares_bytes && input.size() == 1 && *lengths.begin() == 1)
    return view_of(input, {{columns, 1}, {0, 0}});
  if (form.transposed && layout.rank() == 2) layout = layout.permuted({1, 0});

  const auto* const length = std::ranges::find_if(
      lengths, [&](Index count) { return input.size() == checked_multiply(columns, count); });
  if (length == lengths.end() || (layout.rank() > 1 && layout.shape[0] != columns)) {
    fail(ErrorCode::InvalidArgument, "needs {} {} for each of {} columns, but they have shape {}.",
         *lengths.begin(), what, columns, to_string(input.shape()));
  }

  const Extents shape{columns, *length};
  if (const std::optional<Extents> strides = layout.reshaped_strides(shape))
    return view_of(input, {shape, *strides});
  Crew alone;
  return view_of(compute::dense_copy(input, alone), Layout::dense(shape));
}

/// Checks and arranges the inputs of one part. Without codes, it is an omitted projection.
LowBitColumns arrange(const LowBitColumns& inputs, const LowBitForm& form, Index columns) {
  const auto& [codes, scales, zero_points] = inputs;
  if (codes.size() == 0) {
    const Layout empty = Layout::dense(Extents{columns, 0});
    return {view_of(codes, empty), view_of(scales, empty), {}};
  }

  const LowBitFormat& format = form.format;
  const Index blocks = format.blocks();
  const auto bytes = [&](Index count) { return ceil_div(count, format.codes_per_byte()); };
  LowBitColumns part{by_column(codes, form, columns,
                               {bytes(checked_multiply(blocks, format.block)), bytes(format.depth)},
                               "bytes of codes"),
                     by_column(scales, form, columns, {blocks}, "scales"),
                     {}};
  if (!zero_points) return part;

  part.zero_points =
      zero_points.type() == codes.type()
          ? by_column(zero_points, form, columns, {bytes(blocks)}, "bytes of zero points")
          : by_column(zero_points, form, columns, {blocks}, "zero points");
  return part;
}

/// epilogue(input 0 * weights), as Linear. With `quantizes`, activations may be rounded to int8.
class LowBitLinear final : public Operator {
 public:
  explicit LowBitLinear(Setup& setup)
      : weights_(setup),
        epilogue_(read_epilogue(setup.node())),
        options_{setup.attributes().flag("quantizes"), setup.has_input(kBlockIndicesInput)} {
    setup.output(0, ElementType::Float32);
  }

  void infer(Inference& in) const override {
    const Index depth = weights_.format().depth;
    Shape shape = in.shape(0);
    if (shape.empty() || differ(shape.back(), depth)) {
      fail(ErrorCode::InvalidArgument, "cannot multiply {} by weights of shape ({},{}).",
           in.describe(0), depth, weights_.columns());
    }
    in.require_shape(kBiasInput, {weights_.columns()});
    if (options_.has_block_indices) {
      const Shape& indices = in.shape(kBlockIndicesInput);
      const Index padded = checked_multiply(weights_.format().blocks(), weights_.format().block);
      if (indices.size() != 1 || differ(indices[0], padded))
        in.require_shape(kBlockIndicesInput, {depth});
    }

    shape.back() = weights_.columns();
    in.output(0, with_residual(in, shape));
  }

  void prepare(Preparation& preparation) override {
    weights_.prepare(preparation);
    if (preparation.liberties.narrowing) options_.quantizes = true;
  }

  Step bind(Binding& binding) const override {
    const Index rows = broadcast_rows(binding, weights_.format().depth);
    const AxisOrder order = row_major(binding.output_shape(0).size());
    const Index input_stride = binding.input_rows(0, order);
    const Index output_stride = binding.output_rows(0, order);
    const kernels::Epilogue epilogue = bind_epilogue(epilogue_, binding, order);
    if (options_.has_block_indices) binding.dense_input(kBlockIndicesInput);

    const LowBitWeights::Bound bound = weights_.bind(binding);
    const compute::LowBitProduct product(rows, bound.matrix, options_, binding.threads());
    binding.scratch(checked_add(bound.scratch_bytes, product.scratch_bytes()));
    binding.describe(product.name(), 2 * static_cast<double>(rows) *
                                         static_cast<double>(bound.matrix.columns) *
                                         static_cast<double>(bound.matrix.panels.depth));

    return [=, this](const Call& call) {
      const LowBitMatrix matrix = weights_.matrix(bound, call);
      const auto* const blocks = call.input<std::int32_t>(kBlockIndicesInput);
      if (blocks != nullptr) check_blocks({blocks, static_cast<std::size_t>(matrix.panels.depth)});
      product({.a = {call.input<float>(0), input_stride},
               .b = matrix,
               .blocks = blocks,
               .c = {call.output<float>(0), output_stride},
               .epilogue = call_epilogue(epilogue, call),
               .scratch = static_cast<std::byte*>(call.scratch) + bound.scratch_bytes},
              call.crew);
    };
  }

 private:
  void check_blocks(std::span<const std::int32_t> blocks) const {
    const Index count = weights_.format().blocks();
    for (const Index block : blocks) {
      if (block < 0 || block >= count)
        fail(ErrorCode::InvalidArgument, "has {} in g_idx, but only {} blocks.", block, count);
    }
  }

  LowBitWeights weights_;
  kernels::Epilogue epilogue_;
  compute::LowBitProduct::Options options_;
};

class MatMulNBits final : public CompositeOperator {
 public:
  explicit MatMulNBits(Setup& setup) {
    const Attributes& attributes = setup.attributes();
    form_ = {.format = {.depth = attributes.get<Index>("K"),
                        .bits = read_bits(setup),
                        .block = attributes.get<Index>("block_size")},
             .widths = {attributes.get<Index>("N")}};
    quantizes_ = attributes.get<Index>("accuracy_level", 0) == 4;
    check_block_size(form_.format.block);
    if (form_.format.depth < 0 || form_.widths[0] < 0)
      fail(ErrorCode::InvalidGraph, "has K = {} and N = {}.", form_.format.depth, form_.widths[0]);
    if (attributes.flag("weight_prepacked"))
      fail(ErrorCode::NotImplemented, "is not implemented for weights that are packed for CUDA.");

    setup.output(0, setup.type(0, ElementType::Float32));
    setup.type(1, ElementType::UInt8);
    setup.type(2, ElementType::Float32);
    setup.check_types({3}, {ElementType::UInt8, ElementType::Float32});
    setup.check_types({4}, ElementType::Int32);
    setup.check_types({5}, ElementType::Float32);
  }

  void expand(Expansion& parts) const override {
    Attributes attributes = form_.attributes();
    attributes.set("quantizes", Index{quantizes_ ? 1 : 0});
    Edge* const blocks = is_in_order(parts.input(4)) ? nullptr : parts.input(4);
    parts.output(0,
                 parts.add_internal("LowBitLinear",
                                    {parts.input(0), parts.input(1), parts.input(5), nullptr,
                                     as_stored(parts.input(2)), as_stored(parts.input(3)), blocks},
                                    std::move(attributes))[0]);
  }

 private:
  /// Whether a g_idx puts each row in the block that it would be in anyway, as GPTQ's often does.
  [[nodiscard]] bool is_in_order(const Edge* blocks) const {
    const LowBitFormat& format = form_.format;
    if (blocks == nullptr || !blocks->constant || blocks->constant.shape().size() != 1 ||
        blocks->constant.size() != format.depth)
      return false;
    Index k = 0;
    return std::ranges::all_of(read_integers(blocks->constant),
                               [&](Index block) { return block == k++ / format.block; });
  }

  LowBitForm form_;
  bool quantizes_;
};

constexpr Definition kOperators[] = {
    {.name = "GatherBlockQuantized",
     .make = make_gather_block_quantized,
     .inputs = {3, 4},
     .domain = kMicrosoftDomain},
    {.name = "MatMulNBits",
     .make = make<MatMulNBits>,
     .inputs = {3, 6},
     .domain = kMicrosoftDomain,
     .note = "It computes in float32, except that `accuracy_level` 4 rounds each 32 activations "
             "to int8. An infinite activation may give NaN. Codes of two bits take four in memory. "
             "Weights that are packed for CUDA are refused. Packed zero points also apply with "
             "`g_idx`, where ONNX Runtime ignores them."},

    {.name = "GatherBlocks",
     .make = make_gather_blocks,
     .inputs = {3, 4},
     .domain = kInternalDomain,
     .widening = Widening::Never},
    {.name = "LowBitGather",
     .make = make_low_bit_gather,
     .inputs = {2, kZeroPointsInput + 1},
     .domain = kInternalDomain,
     .widening = Widening::Never},
    {.name = "LowBitLinear",
     .make = make<LowBitLinear>,
     .inputs = {2, kAnyNumberWithGaps},
     .domain = kInternalDomain,
     .widening = Widening::Never},
};

}  // namespace

LowBitForm LowBitForm::read(const Attributes& attributes) {
  return {{attributes.get<Index>("depth"), attributes.get<Index>("bits"),
           attributes.get<Index>("block"), attributes.flag("shares_bytes")},
          attributes.get<Integers>("widths"),
          attributes.flag("transposed")};
}

Attributes LowBitForm::attributes() const {
  return {{"depth", format.depth}, {"bits", format.bits},
          {"block", format.block}, {"shares_bytes", Index{format.shares_bytes ? 1 : 0}},
          {"widths", widths},      {"transposed", Index{transposed ? 1 : 0}}};
}

LowBitWeights::LowBitWeights(const Setup& setup) : form_(LowBitForm::read(setup.attributes())) {}

Index LowBitWeights::columns() const {
  return std::reduce(form_.widths.begin(), form_.widths.end());
}

template <typename TensorOf>
std::vector<LowBitColumns> LowBitWeights::parts(const TensorOf& tensor_of) const {
  std::vector<LowBitColumns> parts;
  for (const Index width : form_.widths) {
    const auto [codes, scales, zero_points] = inputs_of(parts.size());
    parts.push_back(
        arrange({tensor_of(codes), tensor_of(scales), tensor_of(zero_points)}, form_, width));
  }
  return parts;
}

/// Weights without codes are zeros, which is what a product of no depth gives.
LowBitFormat LowBitWeights::format_of(const LowBitColumns& part) const {
  LowBitFormat format = form_.format;
  if (part.codes.size() == 0) format.depth = 0;
  return format;
}

void LowBitWeights::prepare(Preparation& preparation) {
  const Node& node = preparation.node;
  const auto is_known = [&](std::size_t i) {
    return node.input(i) == nullptr || node.input(i)->constant;
  };
  if (!std::ranges::all_of(inputs_of(0), is_known)) return;

  const auto [depth, bits, block, shares_bytes] = form_.format;
  std::string key = text("low-bit {} {} {} {} {} {}", depth, columns(), bits, block, shares_bytes,
                         form_.transposed);
  const std::vector<LowBitColumns> sources = parts([&](std::size_t i) {
    if (node.input(i) == nullptr) return Tensor{};
    key += ' ' + preparation.key(i);
    return preparation.take(i);
  });

  const LowBitFormat format = format_of(sources[0]);
  LowBitMatrix matrix = LowBitMatrix::plan(format, sources, /*narrow=*/true);
  matrix.panels.data = reinterpret_cast<const std::uint8_t*>(preparation.store.get(
      key, matrix.bytes(),
      [&](std::byte* to) { matrix.pack(format, sources, to, preparation.crew); }));
  packed_ = matrix;
}

LowBitWeights::Bound LowBitWeights::bind(Binding& binding) const {
  if (packed_) return {*packed_};

  Bound bound;
  bound.unpacked = parts([&](std::size_t i) {
    if (!binding.has_input(i)) return Tensor{};
    return make_tensor(binding.inputs[i].fact->type, binding.dense_input(i), Storage::borrow({}),
                       nullptr);
  });
  bound.matrix = LowBitMatrix::plan(format_of(bound.unpacked[0]), bound.unpacked, /*narrow=*/false);
  bound.scratch_bytes = round_up(bound.matrix.bytes(), kCacheLine);
  return bound;
}

LowBitMatrix LowBitWeights::matrix(const Bound& bound, const Call& call) const {
  LowBitMatrix matrix = bound.matrix;
  if (packed_) return matrix;

  std::vector<LowBitColumns> sources = bound.unpacked;
  for (std::size_t part = 0; part < sources.size(); ++part) {
    const auto locate = [&](Tensor& source, std::size_t i) {
      if (source)
        source = make_tensor(source.type(), layout_of(source), Storage::borrow({}), call.inputs[i]);
    };
    const auto [codes, scales, zero_points] = inputs_of(part);
    locate(sources[part].codes, codes);
    locate(sources[part].scales, scales);
    locate(sources[part].zero_points, zero_points);
  }
  matrix.pack(format_of(sources[0]), sources, static_cast<std::byte*>(call.scratch), call.crew);
  matrix.panels.data = static_cast<const std::uint8_t*>(call.scratch);
  return matrix;
}

Edge* as_stored(Edge* edge) {
  const Node* const cast = edge != nullptr ? edge->producer : nullptr;
  if (cast == nullptr || !cast->is("Cast") || edge->type != ElementType::Float32) return edge;
  Edge* const source = cast->inputs[0];
  return source->constant && kNarrowFloats.contains(source->type) ? source : edge;
}

Index read_bits(const Setup& setup) {
  const auto bits = setup.attributes().get<Index>("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    fail(ErrorCode::NotImplemented, "is implemented for 2, 4 and 8 bits, not {}.", bits);
  return bits;
}

void check_block_size(Index block) {
  if (block < compute::kSmallestBlock || !std::has_single_bit(static_cast<std::uint64_t>(block))) {
    fail(ErrorCode::InvalidGraph, "needs a power of two from 16 up as its block_size, not {}.",
         block);
  }
}

std::span<const Definition> low_bit_operators() { return kOperators; }

}  // namespace redshank::ops
